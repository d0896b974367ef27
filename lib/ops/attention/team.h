#pragma once

// attend() for an engine's threads, which run at once and have a barrier. They split the keys with little scratch, and
// all of them add up the parts. In return, the last bits depend on their number.

#include "ops/attention/listed_keys.h"
#include "posenc/attend.h"
#include "posenc/team.h"

namespace posenc::detail {

// With no encoding. The options say nothing of positions or threads.
struct TeamAttention {
  View queries;
  View keys;
  View values;
  MutableView out;
  AttendOptions options;
  const float* mask_factors = nullptr;  // one a head
  ListedKeys listed = {};
};

// Each member makes the same call. If attend() would refuse it, all return false, and nothing is written.
bool attend_as_team(const Team& team, const TeamAttention& arguments);

}  // namespace posenc::detail
