using System.Runtime.CompilerServices;

namespace Takt.Native;

/// <summary>
/// Sets a member of a C struct from an option. Null leaves the library's default, and a value that
/// the member cannot hold is refused, never wrapped.
/// </summary>
internal static class Members
{
    /// <summary><c>TAKT_UNLIMITED</c>, which is also <c>TAKT_DRAFT_AUTO</c>.</summary>
    public const uint Unlimited = uint.MaxValue;

    public static byte ToByte(this bool flag) => flag ? (byte)1 : (byte)0;

    public static void Set(ref float member, float? value) => member = value ?? member;

    public static void Set(
        ref uint member, int? value, [CallerArgumentExpression(nameof(value))] string name = "")
    {
        if (value != null)
            member = (uint)Require.NotNegative(value.Value, name);
    }

    public static void Set(
        ref ulong member, long? value, [CallerArgumentExpression(nameof(value))] string name = "")
    {
        if (value != null)
            member = (ulong)Require.NotNegative(value.Value, name);
    }

    public static void Set(
        ref uint member,
        TimeSpan? value,
        [CallerArgumentExpression(nameof(value))] string name = "")
    {
        if (value != null)
            member = Milliseconds(value.Value, name);
    }

    public static void SetDraftDepth(
        ref uint member, int? value, [CallerArgumentExpression(nameof(value))] string name = "")
    {
        if (value == ModelOptions.AutomaticDrafts)
            member = Unlimited;
        else
            Set(ref member, value, name);
    }

    /// <summary>Takes from a deadline the time that passed before the submission.</summary>
    public static void Spend(ref uint deadlineMs, TimeSpan waited)
    {
        if (deadlineMs != Unlimited)
            deadlineMs -= (uint)Math.Min(waited.TotalMilliseconds, deadlineMs);
    }

    /// <summary>Rounded up, since 0 has a meaning of its own.</summary>
    public static uint Milliseconds(TimeSpan time, string name)
    {
        if (time == Timeout.InfiniteTimeSpan)
            return Unlimited;
        double milliseconds = Math.Ceiling(time.TotalMilliseconds);
        if (time < TimeSpan.Zero || milliseconds >= Unlimited)
            throw new ArgumentOutOfRangeException(name, time, "It must be from 0 to 49 days.");
        return (uint)milliseconds;
    }

    /// <summary>To the nearest tick, so that a time such as 0.29 s keeps its digits.</summary>
    public static TimeSpan Seconds(double seconds) =>
        TimeSpan.FromTicks((long)Math.Round(seconds * TimeSpan.TicksPerSecond));

    /// <summary>Not FromMilliseconds, with which .NET Framework rounds to whole ones.</summary>
    public static TimeSpan Duration(double milliseconds) =>
        TimeSpan.FromTicks((long)(milliseconds * TimeSpan.TicksPerMillisecond));
}
