// OpSDot on four signed bytes, by its number: older compilers lack GL_EXT_integer_dot_product.
spirv_instruction(extensions = ["SPV_KHR_integer_dot_product"],
                  capabilities = [6018, 6019], id = 4450)
int signed_dot(int a, int b, spirv_literal int format);

int dot_bytes(uint a, uint b) {
    return signed_dot(int(a), int(b), 0);
}
