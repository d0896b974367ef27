#include "buffers.h"

#include <algorithm>
#include <array>
#include <cstring>

#include "cases/dice.h"
#include "posenc/reference.h"

namespace posenc::bench {

MutableView buffer(cases::Memory& memory, DType type, const Dims& shape, Placement placement) {
  constexpr int64_t kPageBytes = 4096;
  constexpr int64_t kStaggerBytes = 1344;  // 21 cache lines, about a third of a page
  constexpr int64_t kDrawn = 10007;        // the rest repeat these; a prime, so that rows still differ

  MutableView made(nullptr, type, shape);
  const int last = shape.rank - 1;
  if (placement == Placement::heads_first && shape.rank == 4) {
    made.strides[1] = made.shape[3];
    made.strides[2] = made.shape[1] * made.shape[3];
  } else if (placement == Placement::padded && shape.rank >= 3) {
    made.strides[1] += made.strides[1] / 2 / made.shape[last] * made.shape[last] + 32;
    made.strides[0] = made.strides[1] * made.shape[1];
  }
  const int64_t skipped_bytes = std::ssize(memory.buffers()) * kStaggerBytes % kPageBytes +
                                (placement == Placement::misaligned ? kMisalignment : 0);
  const int64_t count = made.shape[0] * made.strides[0];
  made.data =
      data_of(memory.allocate(DType::i8, {skipped_bytes + size_of(type, count)}, cases::Memory::Guard::before)) +
      skipped_bytes;
  const int64_t drawn = std::min(count, kDrawn * block_size(type));
  reference::write(cases::Dice(memory.buffers().size()).reals(drawn, -1, 1), view(data_of(made), type, {drawn}));
  for (int64_t at = drawn; at < count; at += drawn)
    std::memcpy(data_of(made) + size_of(type, at), made.data,
                static_cast<size_t>(size_of(type, std::min(drawn, count - at))));
  return made;
}

const char* name_of(DType type) { return detail::facts_of(type).name; }

const char* name_of(Placement placement) {
  return std::array{"", ", misaligned", ", padded", ", heads first"}[static_cast<int>(placement)];
}

bool is_packed(const View& view) {
  const View packed(nullptr, view.type, {view.shape, view.rank});
  for (int d = 0; d < view.rank; ++d) {
    if (view.shape[d] > 1 && view.strides[d] != packed.strides[d]) return false;
  }
  return true;
}

}  // namespace posenc::bench
