// Shows how the device treats what Vulkan leaves open. It answers in the place of its questions.
#version 460
#include "common.glsl"

layout(local_size_x = 1) in;
layout(push_constant) uniform Parameters { gpu_address questions; };

void main() {
    Floats values = Floats(questions);
    values.at[0] = fma(values.at[0], values.at[1], values.at[2]);
    values.at[3] = unpackHalf2x16(Words(questions).at[3]).x;
}
