# rankprof_add_check(NAME <test> COMMAND <word>...
#                    [BASELINE <file> | BASELINE_COMMAND <word>...]
#                    [RULES <file>] [OPTIONS <word>...] [SKIP_INCONCLUSIVE])
#
# Adds a test that runs `analyze check`. With BASELINE, the target <test>-baseline writes that file.

include_guard(GLOBAL)

# Each word goes into a variable of the environment, so that the shell reads none of it as code.
function(_rankprof_add_command side words)
  set(line "")
  set(number 0)
  foreach(word IN LISTS ${words})
    if(TARGET "${word}")
      get_target_property(type "${word}" TYPE)
      if(type STREQUAL "EXECUTABLE")
        set(word "$<TARGET_FILE:${word}>")
      endif()
    endif()
    string(REPLACE ";" "$<SEMICOLON>" word "${word}")
    math(EXPR number "${number} + 1")
    list(APPEND variables "check_${side}_${number}=${word}")
    string(APPEND line " \"$check_${side}_${number}\"")
  endforeach()
  set(variables "${variables}" PARENT_SCOPE)
  set(${side}_option "--${side}-command=exec${line}" PARENT_SCOPE)
endfunction()

function(rankprof_add_check)
  cmake_parse_arguments(PARSE_ARGV 0 check SKIP_INCONCLUSIVE "NAME;BASELINE;RULES" "COMMAND;BASELINE_COMMAND;OPTIONS")
  if(DEFINED check_UNPARSED_ARGUMENTS)
    message(FATAL_ERROR "rankprof_add_check does not know the arguments ${check_UNPARSED_ARGUMENTS}")
  elseif(NOT DEFINED check_NAME OR NOT DEFINED check_COMMAND)
    message(FATAL_ERROR "rankprof_add_check needs a NAME and a COMMAND")
  elseif(DEFINED check_BASELINE AND DEFINED check_BASELINE_COMMAND)
    message(FATAL_ERROR "rankprof_add_check takes a BASELINE or a BASELINE_COMMAND, not both")
  elseif(NOT DEFINED check_BASELINE AND NOT DEFINED check_BASELINE_COMMAND AND NOT DEFINED check_RULES)
    message(FATAL_ERROR "rankprof_add_check needs a BASELINE, a BASELINE_COMMAND, or RULES with budgets")
  endif()
  find_program(rankprof_ANALYZE analyze HINTS "${CMAKE_CURRENT_FUNCTION_LIST_DIR}/../../../bin")
  if(NOT rankprof_ANALYZE)
    message(FATAL_ERROR "rankprof_add_check needs rankprof's analyze: put it on PATH, or set rankprof_ANALYZE")
  endif()

  set(variables "")
  set(baseline_option "")
  _rankprof_add_command(candidate check_COMMAND)
  if(DEFINED check_BASELINE_COMMAND)
    _rankprof_add_command(baseline check_BASELINE_COMMAND)
  endif()
  set(command "${CMAKE_COMMAND}" -E env ${variables} "${rankprof_ANALYZE}" check "${candidate_option}")
  if(DEFINED check_RULES)
    get_filename_component(rules "${check_RULES}" ABSOLUTE)
    list(APPEND command "--rules=${rules}")
  endif()
  if(DEFINED check_BASELINE)
    get_filename_component(baseline "${check_BASELINE}" ABSOLUTE)
    set(baseline_option "--baseline=${baseline}")
    add_custom_target("${check_NAME}-baseline" COMMAND ${command} ${check_OPTIONS} "--save=${baseline}"
                      USES_TERMINAL VERBATIM)
  endif()

  add_test(NAME "${check_NAME}" COMMAND ${command} ${check_OPTIONS} ${baseline_option}
                                        "--junit=${CMAKE_CURRENT_BINARY_DIR}/${check_NAME}.junit.xml"
                                        "--markdown=${CMAKE_CURRENT_BINARY_DIR}/${check_NAME}.md")
  # Other tests would be noise.
  set_tests_properties("${check_NAME}" PROPERTIES RUN_SERIAL TRUE LABELS performance)
  if(check_SKIP_INCONCLUSIVE)
    set_tests_properties("${check_NAME}" PROPERTIES SKIP_RETURN_CODE 3)
  endif()
endfunction()
