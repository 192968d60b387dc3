# `corbel report`. Apart from the command, so that tests can reach the analysis.
add_library(corbel_report STATIC
  advice.cpp analysis.cpp blame.cpp calls.cpp code_time.cpp command.cpp figures_json.cpp folded.cpp heat_map.cpp
  html.cpp imbalance.cpp listings.cpp names.cpp pprof.cpp profile_page.cpp report_page.cpp
  spellings.cpp summary.cpp timeline.cpp)
target_link_libraries(corbel_report PUBLIC corbel_internals PRIVATE ZLIB::ZLIB)

foreach(part css js)
  file(READ page.${part} text)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS page.${part})
  file(CONFIGURE OUTPUT generated/page_${part}.inc CONTENT "R\"text(@text@)text\"\n" @ONLY)
endforeach()
target_include_directories(corbel_report SYSTEM PRIVATE "${CMAKE_CURRENT_BINARY_DIR}/generated")
