/* A reader often has the same costly step, such as one with a tokenizer, for several fields or
 * sources. Such steps may share what they have made of a file, and then also each seat's local
 * state. So that state must serve any step of the parser that has made the same of the same
 * content. */
#pragma once

#include "core/step/parser.h"

/* What an earlier step of this parser, in any chain of the reader, has made of that content. If it
 * is NULL, the step makes its own, and may offer that to later ones. Chains are freed in any order.
 */
void *hr_bind_find_shared(hr_binder *binder, hr_bytes content);
void hr_bind_offer_shared(hr_binder *binder, void *made);
