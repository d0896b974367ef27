// All prefetching. A walk says which row comes later, and the loop that reads a row fetches that one at its own pace.

#if defined(POSENC_PREFETCH_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef POSENC_PREFETCH_INL_H
#undef POSENC_PREFETCH_INL_H
#else
#define POSENC_PREFETCH_INL_H
#endif

#include <tuple>

#include "kernels/formats-inl.h"

HWY_BEFORE_NAMESPACE();
namespace posenc::detail::HWY_NAMESPACE {

// While a loop takes kVectors vectors from `at` on, it fetches the same part of a row that comes later. The pace is a
// Lookahead's: the bytes of 16 channels.
template <int64_t kVectors>
HWY_INLINE void prefetch(const char* later_row, int64_t at, int64_t pace_bytes) {
  const char* first = later_row + ((at * pace_bytes) >> 4);
  for (int64_t i = 0; 16 * i < kVectors * kLanes; ++i) hwy::Prefetch(first + i * pace_bytes);
}

// At the pace of a row of T, with one request for each cache line.
template <int64_t kVectors, class T>
HWY_INLINE void prefetch(const T* later_row, int64_t at) {
  const char* first = reinterpret_cast<const char*>(advanced(later_row, at));
  for (int64_t line = 0; line < bytes_of<T>(kVectors * kLanes); line += kLineBytes) hwy::Prefetch(first + line);
}

// Where a loop's next request goes, and how far each of its steps moves that.
struct Cursor {
  const char* at;
  int64_t step_bytes;

  // For a step that reads so many values of T.
  template <class T, int64_t kVectors>
  HWY_INLINE void fetch() {
    fetch_again<T, kVectors>(0);
    at += step_bytes;
  }
  template <class T, int64_t kVectors>
  HWY_INLINE void fetch_again(int64_t behind_bytes) const {
    if constexpr (!std::is_empty_v<T>) prefetch<kVectors>(reinterpret_cast<const T*>(at - behind_bytes), 0);
  }
};

// A whole row of each of two tensors. The shorter one's requests run on into its next row.
HWY_INLINE void prefetch_rows(const char* first, const char* second, int64_t bytes) {
  HWY_UNROLL(1)
  for (int64_t at = 0; at < bytes; at += kLineBytes) hwy::Prefetch(first + at), hwy::Prefetch(second + at);
}

// A row that is picked from a large table first waits for the address of its page. Asking for both ends of each row
// early makes those waits overlap.
HWY_INLINE void prefetch_pages(const Rows& later_rows, int64_t count, int64_t width) {
  for (int64_t r = 0; later_rows.index != nullptr && r < count; ++r) {
    hwy::Prefetch(later_rows.row(r));
    hwy::Prefetch(later_rows.from(width - 1).row(r));
  }
}

// The lookaheads of one row of a job.
class RowPrefetcher {
 public:
  RowPrefetcher() = default;
  template <class Job>
  HWY_INLINE RowPrefetcher(const Job& job, int64_t r)
      : in_pace_(job.later_x.pace_bytes), out_pace_(job.later_out.pace_bytes) {
    if (HWY_UNLIKELY(job.later_x.rows.given())) std::tie(in_, out_) = targets(job, r);
  }

  template <int64_t kVectors>
  HWY_INLINE void fetch(int64_t at) const {
    if (HWY_LIKELY(in_ == nullptr)) return;
    prefetch<kVectors>(in_, at, in_pace_);
    if (out_ != nullptr) prefetch<kVectors>(out_, at, out_pace_);
  }

 private:
  template <class Job>
  static HWY_NOINLINE std::pair<const char*, const char*> targets(const Job& job, int64_t r) {
    return {job.later_x.ahead_of(job.x, r, job.count), job.later_out.ahead_of(job.out, r, job.count)};
  }

  const char* in_ = nullptr;
  const char* out_ = nullptr;
  int64_t in_pace_ = 0;
  int64_t out_pace_ = 0;
};

}  // namespace posenc::detail::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
