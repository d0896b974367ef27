# Seeded calls of every verb, shared by `posenc verify`, the tests, the fuzzers and the benchmarks.
add_library(posenc_cases STATIC call.cc draw.cc draw_attention.cc memory.cc pages.cc specs.cc through_c.cc)
posenc_target(posenc_cases)
target_include_directories(posenc_cases PUBLIC ..)
target_link_libraries(posenc_cases PUBLIC posenc::reference)
