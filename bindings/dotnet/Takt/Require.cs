using System.Runtime.CompilerServices;

namespace Takt;

/// <summary>Checks of a caller's arguments.</summary>
internal static class Require
{
    public static T NotNull<T>(T? value, [CallerArgumentExpression(nameof(value))] string name = "")
        where T : class =>
        value ?? throw new ArgumentNullException(name);

    public static long NotNegative(
        long value, [CallerArgumentExpression(nameof(value))] string name = "") =>
        value >= 0 ? value : throw new ArgumentOutOfRangeException(name, value, "It is negative.");

    /// <summary>
    /// A worker keeps the current folder that it started with, and its host may not.
    /// </summary>
    public static string FullPath(
        string path, [CallerArgumentExpression(nameof(path))] string name = "")
    {
        if (NotNull(path, name).Length == 0 || path.IndexOf('\0') >= 0)
            throw new ArgumentException("The path is empty, or has a NUL.", name);
        Native.Utf8.SizeOf(path, name);
        return Path.GetFullPath(path);
    }

    public static string? FullPathOrNull(
        string? path, [CallerArgumentExpression(nameof(path))] string name = "") =>
        path == null ? null : FullPath(path, name);
}
