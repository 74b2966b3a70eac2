# Copies the SPIR-V words in INPUT to OUTPUT, with all float arithmetic marked NoContraction.
#
# A driver may regroup what is not marked, and fuse a multiply-add in one place but not in the next.
# GLSL's `precise` will not do, since it never marks fma().
cmake_minimum_required(VERSION 3.18)
file(READ ${INPUT} words)
string(REPLACE "\n" "" words "${words}")

# An instruction's first word is its length and its opcode. Then come its type and its result.
set(word "0x[0-9a-f]+,")
set(operators "0x000500(81|83|85|88|8e),${word}${word}") # + - * /, and vector * scalar.
set(fma "0x0008000c,${word}${word}${word}0x00000032,")
string(REGEX MATCHALL "${operators}|${fma}" instructions "${words}")

set(marks "")
foreach(instruction ${instructions})
    string(REPLACE "," ";" operands ${instruction})
    list(GET operands 2 result)
    string(APPEND marks "0x00030047,${result},0x0000002a,") # OpDecorate
endforeach()

# Decorations go before the types, of which the first is void.
set(void "0x00020013,")
string(REPLACE ${void} "${marks}${void}" words "${words}")
file(WRITE ${OUTPUT} "${words}\n")
