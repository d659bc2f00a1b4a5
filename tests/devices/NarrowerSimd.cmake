# The simulator's tests take the widest vector instructions that the processor has. This repeats them on the others.
function(warpdiff_test_narrower_simd target)
  foreach(simd portable avx2)
    add_test(NAME ${target}.${simd} COMMAND ${target} --gtest_brief=1)
    set_tests_properties(${target}.${simd} PROPERTIES LABELS unit ENVIRONMENT WARPDIFF_SIMD=${simd}
        SKIP_REGULAR_EXPRESSION "'${simd}', which this processor lacks")
  endforeach()
endfunction()
