#pragma once

#include "cases/dice.h"
#include "posenc/posenc.h"

namespace posenc::cases {

// Valid specs that, over many draws, use every field.
RotarySpec draw_rotary_spec(Dice& dice, int64_t head_dim);
SinusoidSpec draw_sinusoid_spec(Dice& dice, int64_t dim);

}  // namespace posenc::cases
