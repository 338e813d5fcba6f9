# Adds a source to `target` that has these files in it, by their names. server/dashboard/assets.hpp declares them.
function(mayfly_embed target)
  set(number 0)
  foreach(file IN LISTS ARGN)
    cmake_path(GET file FILENAME name)
    math(EXPR number "${number} + 1")
    string(APPEND data
      "asm(R\"(.pushsection .rodata; asset${number}: .incbin \"${file}\"; .byte 0; .popsection)\");\n"
      "extern \"C\" [[gnu::visibility(\"hidden\")]] const char asset${number}[];\n")
    string(APPEND rows "{\"${name}\", asset${number}}, ")
  endforeach()
  set(source ${PROJECT_BINARY_DIR}/assets.cpp)
  file(CONFIGURE OUTPUT ${source} @ONLY CONTENT "#include \"server/dashboard/assets.hpp\"\n@data@
std::span<const mayfly::Asset> mayfly::assets() {\n  static const Asset kAssets[] = {@rows@};\n  return kAssets;\n}\n")
  set_source_files_properties(${source} PROPERTIES OBJECT_DEPENDS "${ARGN}" SKIP_PRECOMPILE_HEADERS ON)
  target_sources(${target} PRIVATE ${source})
endfunction()
