using System.Diagnostics;

namespace Checks;

/// <summary>Assertions. A failure ends the program, with the line in its stack trace.</summary>
internal static class Expect
{
    public static void That(bool condition, string? detail = null)
    {
        if (!condition)
            throw new InvalidOperationException($"a check failed. {detail}");
    }

    public static void Equal<T>(T expected, T actual) =>
        That(Equals(expected, actual), $"Expected {expected}, but got {actual}.");

    public static void Same<T>(IEnumerable<T> expected, IEnumerable<T> actual) =>
        Equal(string.Join(", ", expected), string.Join(", ", actual));

    public static T Throws<T>(Action action, string words = "") where T : Exception
    {
        try
        {
            action();
        }
        catch (T exception)
        {
            That(exception.Message.Contains(words), $"No \"{words}\" in: {exception.Message}");
            return exception;
        }
        throw new InvalidOperationException($"no {typeof(T).Name} was thrown");
    }

    public static T Fails<T>(Task task, string words = "") where T : Exception =>
        Throws<T>(() => task.GetAwaiter().GetResult(), words);

    public static void Eventually(Func<bool> condition)
    {
        var waited = Stopwatch.StartNew();
        while (!condition())
        {
            That(waited.Elapsed < TimeSpan.FromSeconds(30), "It never came true.");
            Thread.Sleep(5);
        }
    }
}
