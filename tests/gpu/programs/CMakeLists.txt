# Each form of the programs in bench/gpu, at a size that divides among no number of devices. Each checks its own result.

if(CORBEL_SANITIZE)
  return()
endif()
if(NOT CORBEL_BUILD_BENCH)
  add_subdirectory("${PROJECT_SOURCE_DIR}/bench/gpu" bench)
endif()

set(programs stream black-scholes matmul logistic)
set(sizes 10007 10007 53 23)
foreach(program size IN ZIP_LISTS programs sizes)
  set(name gpu_programs.${program})
  set(small ${program} ${size} untimed=1 samples=2)
  gpu_job_test(NAME ${name}.raw COMMAND gpu_raw ${small})
  foreach(level low middle hybrid high)
    set(share "")
    if(level MATCHES "hybrid|high")
      set(share share=30)
    endif()
    gpu_job_test(NAME ${name}.${level}.1_locale COMMAND gpu_${level} ${small} OPTIONS --workers 2)
    gpu_job_test(NAME ${name}.${level}.3_locales COMMAND gpu_${level} ${small} ${share} OPTIONS -n 3 --workers 1)
    gpu_job_test(NAME ${name}.${level}.2_devices COMMAND gpu_${level} ${small} ${share} TWO_DEVICES OPTIONS --workers 2)
  endforeach()
  # These call the driver's compiler themselves, and PoCL may fail if processes compile a new kernel at once.
  set_tests_properties(${name}.raw ${name}.low.1_locale ${name}.low.3_locales ${name}.low.2_devices
                       PROPERTIES RESOURCE_LOCK ${name})
  set_property(TEST ${name}.low.1_locale APPEND PROPERTY FIXTURES_SETUP ${name})
  set_property(TEST ${name}.low.3_locales APPEND PROPERTY FIXTURES_REQUIRED ${name})
  # Enough passes to try the GPUs alone and the workers alone.
  gpu_job_test(NAME ${name}.high.automatic COMMAND gpu_high ${program} ${size} samples=20 share=auto TWO_DEVICES
               OPTIONS --workers 2)
endforeach()
