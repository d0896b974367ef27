set(kernels
  kernels/rotate.cc kernels/combine.cc kernels/scores.cc kernels/layer_norm.cc kernels/phasors.cc kernels/sum.cc
  kernels/correlate.cc kernels/polar.cc kernels/dropout.cc kernels/quantize.cc kernels/softmax.cc kernels/values.cc
  kernels/bias.cc)
if(PROJECT_IS_TOP_LEVEL AND CMAKE_CXX_FLAGS MATCHES fuzzer-no-link)
  # The asan preset. Reports and coverage make the kernels slow to compile; a trap has the same checks, and a stack.
  set_source_files_properties(${kernels} PROPERTIES COMPILE_OPTIONS
    "-fsanitize-trap=undefined;-fsanitize-address-outline-instrumentation;-fno-sanitize=fuzzer-no-link")
elseif(NOT CMAKE_CXX_FLAGS MATCHES -fsanitize)
  # The kernels unroll by hand. At -O3 the compiler's own copies of each loop make them larger and no faster.
  set_source_files_properties(${kernels} PROPERTIES COMPILE_OPTIONS $<$<CONFIG:Release>:-O2>)
endif()

posenc_library(posenc ${kernels} kernels/fence.cc
  core/cpu.cc core/openmp.cc core/overlap.cc core/series.cc core/split.cc core/status.cc core/target.cc core/tensor.cc
  frequency/axes.cc frequency/frequencies.cc frequency/presets.cc frequency/rotary.cc frequency/schedules.cc
  frequency/sinusoid.cc
  ops/embed.cc ops/encode.cc ops/locate.cc ops/reorder.cc ops/rotate.cc ops/rotate_plan.cc ops/scores.cc ops/shift.cc
  ops/store.cc ops/table.cc ops/attend.cc ops/add_bias.cc ops/bias_encodings.cc
  ops/attention/check.cc ops/attention/panel.cc ops/attention/team.cc ops/common/key_scorer.cc
  ops/common/phases.cc ops/common/sinusoid_rows.cc ops/input_layer/check.cc ops/input_layer/walk.cc
  ops/rotation/check.cc ops/rotation/plan.cc ops/rotation/walk.cc
  ops/patch_positions.cc ops/prompt_positions.cc ops/resize.cc ops/vision/patches.cc ops/vision/taps.cc
  adapters/c_attention.cc adapters/c_encodings.cc adapters/c_operations.cc adapters/c_structs.cc adapters/c_vision.cc)
target_link_libraries(posenc PRIVATE ${POSENC_OPENMP_TARGET} ${CMAKE_DL_LIBS})
# GCC would copy the small job structs with vector loads, which stall on the scalar stores that just filled them.
# And it would give each address in an unrolled loop a register of its own, and then spill them.
target_compile_options(posenc PRIVATE $<$<CXX_COMPILER_ID:GNU>:-fno-tree-slp-vectorize -fno-ivopts>)
# On x86 it would zero those structs with `rep stos`, whose start-up takes longer than memset() does in all.
if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
  target_compile_options(posenc PRIVATE $<$<CXX_COMPILER_ID:GNU>:-mstringop-strategy=libcall>)
endif()
target_compile_options(posenc PRIVATE $<$<PLATFORM_ID:Linux>:-fno-plt>) # lazy binding would take 3 KiB of the caller's stack
target_include_directories(posenc SYSTEM PRIVATE ${POSENC_HIGHWAY_INCLUDE})
target_compile_definitions(posenc PRIVATE POSENC_VERSION="${PROJECT_VERSION}")

posenc_library(reference reference/additive.cc reference/angles.cc reference/array.cc reference/attention.cc
  reference/resize.cc reference/rotary.cc)
target_link_libraries(posenc_reference PUBLIC posenc)

if(POSENC_CONFIG)
  posenc_library(config
    config/audit.cc config/config.cc config/family.cc config/field.cc config/identify.cc config/input.cc config/json.cc
    config/keys.cc config/layers.cc config/listing.cc config/model.cc config/readings.cc config/repeats.cc
    config/rotary.cc config/scaling.cc config/scheme.cc config/stack.cc
    config/quirks/layers.cc config/quirks/own_code.cc config/quirks/params.cc config/quirks/rotary.cc
    config/quirks/windows.cc
    config/tables/additive.cc config/tables/audio.cc config/tables/decoders.cc config/tables/encoders.cc
    config/tables/latent.cc config/tables/layered.cc config/tables/multimodal.cc config/tables/own_code.cc
    config/tables/vision.cc config/tables/wrappers.cc
    gguf/architectures.cc gguf/gguf.cc gguf/keys.cc gguf/layers.cc gguf/specs.cc adapters/c_config.cc adapters/c_scheme.cc)
  target_link_libraries(posenc_config PUBLIC posenc)
  # These files are small, so most of their time would go to the same standard headers.
  set_target_properties(posenc_config PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 20)
  target_include_directories(posenc_config SYSTEM PRIVATE ${POSENC_RAPIDJSON_INCLUDE})
  posenc_gnu_options(posenc_config $<$<NOT:$<CONFIG:Debug>>:-Os>)
endif()

# A library that an engine loads at run time. It holds its own copy of posenc, and exports only its entry points. It
# runs on the engine's threads, so an openmp.cc without OpenMP takes the place of the library's.
function(posenc_plugin target)
  add_library(${target} MODULE ${ARGN} core/openmp.cc)
  posenc_target(${target})
  target_include_directories(${target} PRIVATE .)
  target_link_libraries(${target} PRIVATE posenc)
  target_link_options(${target} PRIVATE $<$<PLATFORM_ID:Linux>:LINKER:--exclude-libs,ALL,--as-needed,-z,nodelete>)
  set_target_properties(${target} PROPERTIES WINDOWS_EXPORT_ALL_SYMBOLS ON)
endfunction()

set(ggml_nodes adapters/ggml/attention.cc adapters/ggml/rope.cc)
if(POSENC_GGML)
  posenc_need_ggml()
  # The engine supplies ggml itself, in the version whose headers these are.
  posenc_library(ggml ${ggml_nodes} adapters/ggml/linked.cc adapters/ggml/metadata.cc)
  target_link_libraries(posenc_ggml PUBLIC posenc $<BUILD_INTERFACE:posenc_ggml_headers>)
  posenc_gnu_options(posenc_ggml -fno-strict-aliasing) # it reads a ggml_tensor as a Node
endif()

if(POSENC_PRELOAD)
  posenc_plugin(posenc_ggml_takeover ${ggml_nodes} adapters/ggml/takeover.cc)
  target_link_libraries(posenc_ggml_takeover PRIVATE ${CMAKE_DL_LIBS})
  set_target_properties(posenc_ggml_takeover PROPERTIES LIBRARY_OUTPUT_DIRECTORY posenc)

  add_library(posenc_ggml_preload MODULE adapters/ggml/preload.cc)
  posenc_target(posenc_ggml_preload)
  add_dependencies(posenc_ggml_preload posenc_ggml_takeover)
  target_include_directories(posenc_ggml_preload PRIVATE . ../include)
  target_compile_definitions(posenc_ggml_preload PRIVATE
    POSENC_TAKEOVER_MODULE="$ORIGIN/posenc/$<TARGET_FILE_NAME:posenc_ggml_takeover>")
  target_compile_options(posenc_ggml_preload PRIVATE -fno-exceptions -fno-rtti)
  target_link_libraries(posenc_ggml_preload PRIVATE ${CMAKE_DL_LIBS})
  target_link_options(posenc_ggml_preload PRIVATE LINKER:--as-needed)
endif()

if(POSENC_ONNXRUNTIME)
  posenc_need_onnxruntime()
  posenc_plugin(posenc_onnxruntime adapters/onnxruntime.cc)
  target_link_libraries(posenc_onnxruntime PRIVATE posenc_onnxruntime_headers)
endif()
