using System.Text;

namespace Takt.Native;

/// <summary>UTF-8 that refuses what it cannot carry, where the default would replace it.</summary>
internal static unsafe class Utf8
{
    private static readonly UTF8Encoding Strict = new(false, throwOnInvalidBytes: true);

    public static int SizeOf(string text, string name)
    {
        try
        {
            return Strict.GetByteCount(text);
        }
        catch (EncoderFallbackException cause)
        {
            throw new ArgumentException(
                $"The text has half of a surrogate pair at index {cause.Index}.", name, cause);
        }
    }

    public static void Encode(string text, byte* bytes, int size)
    {
        fixed (char* characters = text)
            Strict.GetBytes(characters, text.Length, bytes, size);
    }

    /// <summary>A C string. These are for people to read, so a bad byte is only marked.</summary>
    public static string Decode(byte* terminated)
    {
        int size = 0;
        while (terminated[size] != 0)
            size++;
        return Encoding.UTF8.GetString(terminated, size);
    }
}
