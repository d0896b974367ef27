#pragma once

// Positional encodings for CPU inference. Every operation reads verb(encoding, positions, inputs..., output, options).

#include "posenc/attend.h"
#include "posenc/bias.h"
#include "posenc/encode.h"
#include "posenc/isa.h"
#include "posenc/locate.h"
#include "posenc/multimodal.h"
#include "posenc/plan.h"
#include "posenc/resize.h"
#include "posenc/rotate.h"
#include "posenc/scores.h"
#include "posenc/shift.h"
#include "posenc/store.h"
#include "posenc/table.h"
