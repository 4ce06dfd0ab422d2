#version 450
// One half of a Julia set, or a blur of what is there.
layout(local_size_x = 8, local_size_y = 8) in;
layout(binding = 0) buffer Picture { float pixels[]; };
layout(push_constant) uniform Pass {
    uint is_blur, first_row;
    float angle;
};

void main() {
    uint side = gl_NumWorkGroups.x * gl_WorkGroupSize.x;
    uvec2 at = gl_GlobalInvocationID.xy + uvec2(0, first_row);
    if (is_blur != 0) {
        float sum = 0;
        for (int y = -2; y <= 2; y++)
            for (int x = -2; x <= 2; x++) {
                ivec2 near = clamp(ivec2(at) + ivec2(x, y), 0, int(side) - 1);
                sum += pixels[near.y * side + near.x];
            }
        pixels[(side + at.y) * side + at.x] = sum / 25;
        return;
    }
    vec2 z = vec2(at) / side * 3 - 1.5, c = 0.75 * vec2(cos(angle), sin(angle));
    int steps = 0;
    for (; steps < 200 && dot(z, z) < 4; steps++)
        z = vec2(z.x * z.x - z.y * z.y, 2 * z.x * z.y) + c;
    pixels[at.y * side + at.x] = steps / 200.0;
}
