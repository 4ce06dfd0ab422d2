# The headers have the macros of this version of Tracy, and of those before it.
set(PACKAGE_VERSION 0.14.0)
if(NOT PACKAGE_FIND_VERSION VERSION_GREATER PACKAGE_VERSION)
    set(PACKAGE_VERSION_COMPATIBLE TRUE)
endif()
if(PACKAGE_FIND_VERSION MATCHES "^0\\.(13\\.1|14|14\\.0)$")
    set(PACKAGE_VERSION_EXACT TRUE)
endif()
