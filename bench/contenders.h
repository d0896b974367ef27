#pragma once

// The contenders that need no other library: posenc in its several forms, the plain loop and the floor.

#include "buffers.h"
#include "contest.h"
#include "loops.h"

namespace posenc::bench {

// Each runs on one thread. A plan and a plain loop are for the ISA that is active now. The call must outlive the
// result.
Runner unplanned(const cases::Call& call);
Runner planned(const cases::Call& call);  // rotate or rotate_qk
Runner plain_loop(const cases::Call& call);

// Whether a plain loop can do this call: packed rows of whole vectors, one type, and no option but a scale.
bool has_plain_loop(const cases::Call& call);

// A call of attend with its rotation done ahead of time, and that call as the plain loop takes it.
cases::Call already_rotated(const cases::Call& call, Placement placement = Placement::packed);
AttentionJob plain_attention_job(cases::Call& rotated);

// A contest of posenc alone.
Contest contest_of(cases::Call call);

// Each of these adds contenders on each ISA, and no target.
void add_plan(Contest& contest);
void add_plain_loop(Contest& contest);
void add_other_call(Contest& contest, const char* name, cases::Call other);

// Each of these adds contenders and their targets.
void add_c_interface(Contest& contest);
void add_planned_c_interface(Contest& contest);
void add_aligned_call(Contest& contest);  // the same call on the same pages, moved back to a cache line's start
void add_threads(Contest& contest, const char* work = "threads");

Target no_slower_from_c(const std::string& in_cpp);

// The bytes of each row, in the order of the output's memory. One of the views may be left out.
std::vector<Transfer> transfers_between(const View& in, const View& out);
void add_floor(Contest& contest, const std::vector<Transfer>& transfers);
void add_floor(Contest& contest, GatherJob gather);

// Adds the target for each ISA of this CPU but the baseline.
void require_on_each_isa(Contest& contest, Target target);
// posenc on each ISA, against itself on each one that has narrower vectors.
void require_no_loss_on_wider_isas(Contest& contest);

}  // namespace posenc::bench
