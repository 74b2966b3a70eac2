using System.Runtime.InteropServices;

namespace Takt.Native;

/// <summary>Any argument or result: the worker's <c>takt_value</c>.</summary>
[StructLayout(LayoutKind.Explicit)]
internal struct Value
{
    [FieldOffset(0)] public byte Flag;
    [FieldOffset(0)] public uint Number;
    [FieldOffset(0)] public int Integer;
    [FieldOffset(0)] public float Real;
    [FieldOffset(0)] public nuint Size;
    [FieldOffset(0)] public IntPtr Pointer;
    [FieldOffset(0)] public takt_text Text;

    public static implicit operator Value(byte flag) => new() { Flag = flag };
    public static implicit operator Value(uint number) => new() { Number = number };
    public static implicit operator Value(int integer) => new() { Integer = integer };
    public static implicit operator Value(float real) => new() { Real = real };
    public static implicit operator Value(nuint size) => new() { Size = size };
    public static implicit operator Value(IntPtr pointer) => new() { Pointer = pointer };
    public static implicit operator Value(takt_text text) => new() { Text = text };

    public static implicit operator uint(Value value) => value.Number;
    public static implicit operator int(Value value) => value.Integer;
    public static implicit operator float(Value value) => value.Real;
    public static implicit operator nuint(Value value) => value.Size;
    public static implicit operator IntPtr(Value value) => value.Pointer;
    public static implicit operator takt_text(Value value) => value.Text;
}
