#include <cstdio>

#include "cli/commands.h"

namespace posenc::cli {

int print_table(const TableRequest& request) {
  SinusoidSpec spec = checked(sinusoid_preset(request.preset, request.dim));
  spec.base = request.base;
  if (request.grid.size() != spec.grid.size()) {
    throw std::runtime_error(
        request.preset +
        (spec.grid.empty() ? " is not a grid" : " needs --grid with " + std::to_string(spec.grid.size()) + " sizes"));
  }
  const Sinusoid sinusoid = checked(Sinusoid::create(spec));
  const std::vector<int64_t> sizes = spec.grid.empty() ? std::vector{request.length} : request.grid;
  std::vector<int64_t> position(sizes.size());
  std::vector<float> row(static_cast<size_t>(spec.dim));
  const auto fill = [&](int64_t index) {
    for (size_t axis = sizes.size(); axis-- > 0; index /= sizes[axis])
      position[axis] = request.start + index % sizes[axis];
    check(fill_table(sinusoid, Positions::axes(view(position.data(), {position.size(), 1, 1})),
                     view(row.data(), {1, spec.dim})));
  };
  int64_t count = 1;
  for (const int64_t size : sizes) count *= size;
  if (count > 0) fill(count - 1);  // a position out of range is refused before anything is printed
  for (int64_t index = 0; index < count && std::ferror(stdout) == 0; ++index) {
    fill(index);
    for (size_t c = 0; c < row.size(); ++c) std::printf("%.9g%c", row[c] + 0.0, c + 1 < row.size() ? ',' : '\n');
  }
  return 0;
}

}  // namespace posenc::cli
