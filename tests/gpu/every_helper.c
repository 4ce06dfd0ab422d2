/* Every function and macro of the helpers, for test_headers.sh. It exits with the number of macros
 * that evaluated their context. No creation gets as far as a driver. */
#define VK_NO_PROTOTYPES
#define CL_TARGET_OPENCL_VERSION 300

#include "forms.h"

#include <tickline/opencl.h>
#include <tickline/opengl.h>
#include <tickline/vulkan.h>
#ifdef WITH_CUDA
#include <tickline/cuda.h>
#endif

#define NONE TICKLINE_NULL_

static int evaluated;

int main(void) {
    tickline_vulkan *vulkan = tickline_vulkan_create("v", NONE);
    USE_EVERY_FORM(VULKAN, (evaluated++, vulkan), NONE);
    tickline_vulkan_submit(vulkan, NONE);
    tickline_vulkan_discard(vulkan, NONE);
    tickline_vulkan_collect(vulkan);
    tickline_vulkan_calibrate(vulkan);
    tickline_vulkan_destroy(vulkan);

    tickline_opengl *opengl = tickline_opengl_create("g", NONE, 0);
    USE_EVERY_FORM(OPENGL, (evaluated++, opengl));
    tickline_opengl_collect(opengl);
    tickline_opengl_destroy(opengl);

    tickline_opencl *opencl = tickline_opencl_create("l", NONE, NONE, 0);
    USE_EVERY_FORM(OPENCL, (evaluated++, opencl), NONE);
    {
        TICKLINE_OPENCL_ZONE(opencl, NONE, "narrowed");
        TICKLINE_OPENCL_EVENT(NONE);
    }
    tickline_opencl_collect(opencl);
    tickline_opencl_destroy(opencl);

#ifdef WITH_CUDA
    tickline_cuda *cuda = tickline_cuda_create("c", UINT32_MAX);
    USE_EVERY_FORM(CUDA, cuda, NONE);
    tickline_cuda_collect(cuda);
    tickline_cuda_destroy(cuda);
#endif
    return evaluated;
}
