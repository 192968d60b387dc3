# Compiles ${source} with REFUSED_${group} defined. Each line of that group which is marked "refused" must be blamed
# by the compiler, and there must be at least as many errors that name ${remedy}.
cmake_path(GET source FILENAME file_name)
execute_process(COMMAND "${compiler}" -std=c++20 -fsyntax-only "-I${CMAKE_CURRENT_LIST_DIR}/../../include"
                        -ftemplate-backtrace-limit=0 "-DREFUSED_${group}" "${source}"
                RESULT_VARIABLE status ERROR_VARIABLE errors)
if(status EQUAL 0)
  message(FATAL_ERROR "It compiled.")
endif()

file(READ "${source}" text)
string(REGEX REPLACE "[][;]" "" text "${text}")
string(REPLACE "\n" ";" lines "${text}")
set(number 0)
set(refusals 0)
foreach(line IN LISTS lines)
  math(EXPR number "${number} + 1")
  if(line MATCHES "^#")
    string(FIND "${line}" "REFUSED_${group}" position)
  elseif(position GREATER 0 AND line MATCHES "// refused$")
    math(EXPR refusals "${refusals} + 1")
    if(NOT errors MATCHES "${file_name}:${number}:")
      message(FATAL_ERROR "Line ${number} was accepted.\n${errors}")
    endif()
  endif()
endforeach()

string(REGEX REPLACE "[][;]" "" errors "${errors}")
string(REGEX MATCHALL "error: static[^\n]*${remedy}" named "${errors}")
list(LENGTH named count)
if(refusals EQUAL 0 OR count LESS refusals)
  message(FATAL_ERROR "${count} errors name the remedy, for ${refusals} refusals.\n${errors}")
endif()
