# Defines hwpolicy::hwpolicy, the C library, and hwpolicy::cli, the executable.
get_filename_component(_hwpolicy_prefix "${CMAKE_CURRENT_LIST_DIR}/../../.." ABSOLUTE)
if(NOT TARGET hwpolicy::hwpolicy)
  add_library(hwpolicy::hwpolicy SHARED IMPORTED)
  set_target_properties(hwpolicy::hwpolicy PROPERTIES
    IMPORTED_LOCATION "${_hwpolicy_prefix}/lib/libhwpolicy.so.1"
    IMPORTED_SONAME libhwpolicy.so.1
    INTERFACE_INCLUDE_DIRECTORIES "${_hwpolicy_prefix}/include")
  add_executable(hwpolicy::cli IMPORTED)
  set_target_properties(hwpolicy::cli PROPERTIES IMPORTED_LOCATION "${_hwpolicy_prefix}/bin/hwpolicy")
endif()
unset(_hwpolicy_prefix)
