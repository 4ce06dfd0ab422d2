# Each example is built only where its API is found. The tests use their device libraries too.
add_compile_definitions(_POSIX_C_SOURCE=200809L)

# add_device(NAME SOURCE LIBRARY...): the code that opens an API's device
function(add_device name source)
    add_library(${name} STATIC ${source})
    target_include_directories(${name} PUBLIC .)
    target_link_libraries(${name} PUBLIC tickline::tickline ${ARGN})
endfunction()

find_package(Vulkan 1.2 QUIET)
find_program(TICKLINE_GLSLANG glslangValidator)
if(Vulkan_FOUND AND TICKLINE_GLSLANG)
    # While configuring, so that the linter finds the result without a build.
    execute_process(COMMAND ${TICKLINE_GLSLANG} --quiet -V -x -o vulkan_shader.inc ${CMAKE_CURRENT_SOURCE_DIR}/vulkan.comp
                    WORKING_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR} COMMAND_ERROR_IS_FATAL ANY)
    set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS vulkan.comp)
    add_device(vulkan_device vulkan_device.c Vulkan::Vulkan)
    add_executable(example_vulkan vulkan.c)
    target_include_directories(example_vulkan PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
    target_link_libraries(example_vulkan PRIVATE vulkan_device Threads::Threads)
endif()

find_package(OpenGL QUIET COMPONENTS OpenGL EGL)
if(TARGET OpenGL::OpenGL AND TARGET OpenGL::EGL)
    add_device(opengl_display opengl_display.c OpenGL::OpenGL OpenGL::EGL)
    add_executable(example_opengl opengl.c)
    target_link_libraries(example_opengl PRIVATE opengl_display)
endif()

find_package(OpenCL 1.2 QUIET)
if(OpenCL_FOUND)
    add_device(opencl_device opencl_device.c OpenCL::OpenCL)
    add_executable(example_opencl opencl.c)
    target_link_libraries(example_opencl PRIVATE opencl_device)
endif()

# nvcc refuses host compilers that are newer than itself, which must not stop the rest of the build.
# So it is tried first, once. As a language of CMake's, it would add seconds to each configuration.
find_package(CUDAToolkit 11.3 QUIET)
if(CUDAToolkit_FOUND AND CMAKE_CXX_COMPILER)
    set(nvcc ${CUDAToolkit_NVCC_EXECUTABLE} -ccbin ${CMAKE_CXX_COMPILER} -std=c++17)
    if(NOT DEFINED TICKLINE_NVCC_STATUS)
        execute_process(COMMAND ${nvcc} -E -x cu /dev/null RESULT_VARIABLE status OUTPUT_QUIET ERROR_QUIET)
        set(TICKLINE_NVCC_STATUS ${status} CACHE INTERNAL "")
    endif()
    if(TICKLINE_NVCC_STATUS EQUAL 0)
        add_custom_command(OUTPUT cuda.o DEPENDS cuda.cu DEPFILE cuda.d VERBATIM COMMAND_EXPAND_LISTS
            COMMAND ${nvcc} -O2 -DTICKLINE_ENABLE -I${PROJECT_SOURCE_DIR}/include -MD -MF cuda.d
                    "$<$<BOOL:${TICKLINE_WERROR}>:-Werror;all-warnings>"
                    -c ${CMAKE_CURRENT_SOURCE_DIR}/cuda.cu -o ${CMAKE_CURRENT_BINARY_DIR}/cuda.o)
        add_executable(example_cuda cuda.o)
        set_target_properties(example_cuda PROPERTIES LINKER_LANGUAGE CXX)
        target_link_libraries(example_cuda PRIVATE tickline::tickline CUDA::cudart_static)
    endif()
endif()
