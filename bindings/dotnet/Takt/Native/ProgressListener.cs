using System.Runtime.ExceptionServices;

namespace Takt.Native;

/// <summary>Stands between the library's progress reports and the caller's code.</summary>
internal sealed class ProgressListener(
    IProgress<PackProgress>? progress, CancellationToken cancellation)
{
    private ExceptionDispatchInfo? thrown;

    /// <summary>False to stop. An exception must not unwind through C, so it is kept.</summary>
    public bool Report(ulong doneBytes, ulong totalBytes)
    {
        try
        {
            progress?.Report(new PackProgress((long)doneBytes, (long)totalBytes));
        }
        catch (Exception exception)
        {
            thrown = ExceptionDispatchInfo.Capture(exception);
        }
        return thrown == null && !cancellation.IsCancellationRequested;
    }

    /// <summary>Throws whatever made <see cref="Report"/> stop the work.</summary>
    public void ThrowCause(TaktException stopped)
    {
        thrown?.Throw();
        if (cancellation.IsCancellationRequested)
            throw new OperationCanceledException(stopped.Message, stopped, cancellation);
    }
}
