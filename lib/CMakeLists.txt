set(kernels
  kernels/rotate.cc kernels/combine.cc kernels/scores.cc kernels/layer_norm.cc kernels/phasors.cc kernels/sum.cc
  kernels/correlate.cc kernels/polar.cc kernels/dropout.cc kernels/quantize.cc kernels/softmax.cc kernels/values.cc kernels/bias.cc)
# The kernels unroll by hand. At -O3 the compiler's own copies of each loop make them larger and no faster.
if(NOT CMAKE_CXX_FLAGS MATCHES -fsanitize)
  set_source_files_properties(${kernels} PROPERTIES COMPILE_OPTIONS $<$<CONFIG:Release>:-O2>)
endif()

posenc_library(posenc ${kernels}
  core/overlap.cc core/series.cc core/split.cc core/status.cc core/target.cc core/tensor.cc
  frequency/axes.cc frequency/frequencies.cc frequency/presets.cc frequency/rotary.cc frequency/schedules.cc
  frequency/sinusoid.cc
  ops/embed.cc ops/encode.cc ops/locate.cc ops/reorder.cc ops/rotate.cc ops/rotate_plan.cc ops/scores.cc ops/shift.cc
  ops/store.cc ops/table.cc ops/attend.cc ops/add_bias.cc ops/bias_encodings.cc
  ops/attention/check.cc ops/attention/panel.cc ops/common/key_scorer.cc
  ops/common/phases.cc ops/common/sinusoid_rows.cc ops/input_layer/check.cc ops/input_layer/walk.cc
  ops/rotation/check.cc ops/rotation/plan.cc ops/rotation/walk.cc
  adapters/c_attention.cc adapters/c_encodings.cc adapters/c_operations.cc adapters/c_structs.cc)
target_link_libraries(posenc PRIVATE $<BUILD_INTERFACE:${POSENC_HWY}> $<INSTALL_INTERFACE:posenc::highway>)
if(POSENC_OPENMP)
  target_link_libraries(posenc PRIVATE OpenMP::OpenMP_CXX)
endif()
# GCC would copy the small job structs with vector loads, which stall on the scalar stores that just filled them.
# And it would give each address in an unrolled loop a register of its own, and then spill them.
target_compile_options(posenc PRIVATE $<$<CXX_COMPILER_ID:GNU>:-fno-tree-slp-vectorize -fno-ivopts>)
# On x86 it would zero those structs with `rep stos`, whose start-up takes longer than memset() does in all.
if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
  target_compile_options(posenc PRIVATE $<$<CXX_COMPILER_ID:GNU>:-mstringop-strategy=libcall>)
endif()
target_compile_options(posenc PRIVATE -fno-plt) # lazy binding would take 3 KiB of the caller's stack
target_include_directories(posenc SYSTEM PRIVATE $<TARGET_PROPERTY:${POSENC_HWY},INTERFACE_INCLUDE_DIRECTORIES>)
target_compile_definitions(posenc PRIVATE POSENC_VERSION="${PROJECT_VERSION}")

posenc_library(reference reference/additive.cc reference/angles.cc reference/array.cc reference/attention.cc
  reference/rotary.cc)
target_link_libraries(posenc_reference PUBLIC posenc)

if(POSENC_CONFIG)
  posenc_library(config
    config/audit.cc config/config.cc config/families.cc config/field.cc config/identify.cc config/json.cc
    config/keys.cc config/layers.cc config/model.cc config/model_types.cc config/repeats.cc config/spec.cc
    adapters/c_config.cc)
  target_link_libraries(posenc_config PUBLIC posenc)
  target_include_directories(posenc_config SYSTEM PRIVATE ${POSENC_RAPIDJSON_INCLUDE})
  target_compile_options(posenc_config PRIVATE $<$<NOT:$<CONFIG:Debug>>:-Os>)
endif()

# A library that an engine loads at run time. It holds its own copy of posenc, and exports only its entry points.
function(posenc_plugin target source)
  add_library(${target} MODULE ${source})
  posenc_target(${target})
  target_link_libraries(${target} PRIVATE ${ARGN})
  target_link_options(${target} PRIVATE LINKER:--exclude-libs,ALL LINKER:-z,nodelete)
  set_property(GLOBAL APPEND PROPERTY POSENC_PLUGINS ${target})
endfunction()

if(POSENC_GGML)
  posenc_need_ggml()
  # The engine supplies ggml itself, in the version whose headers these are.
  posenc_library(ggml adapters/ggml.cc)
  target_link_libraries(posenc_ggml PUBLIC posenc $<BUILD_INTERFACE:posenc_ggml_headers>)
  posenc_plugin(posenc_ggml_preload adapters/ggml_preload.cc posenc_ggml ${CMAKE_DL_LIBS})
  target_link_options(posenc_ggml_preload PRIVATE LINKER:-z,lazy) # it is loaded before ggml is
endif()

if(POSENC_ONNXRUNTIME)
  posenc_need_onnxruntime()
  posenc_plugin(posenc_onnxruntime adapters/onnxruntime.cc posenc posenc_onnxruntime_headers)
endif()
