/* A long word takes paths through a tokenizer that allocate memory of their own. */
#include "tests/parsers/faults.h"
#include "tests/parsers/tokenizer/samples.h"
#include "tests/support/fixtures.h"

#include <stdio.h>

Test(long_words, every_allocation_and_read_may_fail)
{
    /* Letters, and then combining marks that a normalizer must sort. */
    static char word[1201];
    for (size_t at = 0; at < 1200; at += 4)
        snprintf(word + at, 5, "%s", at < 600 ? "thee" : "\u0301\u0323");
    const char *line = scratch_text("word.txt", word);
    for (int kind = 0; kind < SAMPLE_KINDS; kind++) {
        char chain[4200];
        snprintf(chain, sizeof chain, "tokenize(\"%s\")",
                 scratch_text("tokenizer.json", sample_tokenizers[kind]));
        fail_each_call(line, chain);
    }
}
