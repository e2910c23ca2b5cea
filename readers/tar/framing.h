/* Cutting a tar into WebDataset's samples. A record is a run of members that share a key. */
#pragma once

#include "readers/framed/framed.h"

extern const hr_framing hr_tar_framing;
