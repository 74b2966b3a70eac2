namespace Takt;

/// <summary>
/// A failure of takt's. Unless a GPU was lost, the runtime and its models can still be used.
/// </summary>
public class TaktException : Exception
{
    internal TaktException(TaktStatus status, string message, Exception? cause = null)
        : base(message, cause) => Status = status;

    /// <summary>The kind of failure. Each has a class of its own, too.</summary>
    public TaktStatus Status { get; }

    internal static TaktException Of(TaktStatus status, string message) => status switch
    {
        TaktStatus.Argument => new TaktArgumentException(message),
        TaktStatus.IO => new TaktIOException(message),
        TaktStatus.Format => new TaktFormatException(message),
        TaktStatus.Unsupported => new TaktUnsupportedException(message),
        TaktStatus.Budget => new TaktBudgetException(message),
        TaktStatus.Context => new TaktContextException(message),
        TaktStatus.Template => new TaktTemplateException(message),
        TaktStatus.Limit => new TaktLimitException(message),
        TaktStatus.Busy => new TaktBusyException(message),
        TaktStatus.Timeout => new TaktTimeoutException(message),
        TaktStatus.Cancelled => new TaktCancelledException(message),
        TaktStatus.Numeric => new TaktNumericException(message),
        TaktStatus.System => new TaktSystemException(message),
        TaktStatus.Deadline => new TaktDeadlineException(message),
        TaktStatus.Check => new TaktCheckException(message),
        TaktStatus.Device => new TaktDeviceException(message),
        _ => new TaktException(status, message),
    };
}

/// <summary>An argument or option is missing or out of range.</summary>
public sealed class TaktArgumentException : TaktException
{
    internal TaktArgumentException(string message) : base(TaktStatus.Argument, message) { }
}

/// <summary>A file could not be opened, read or written.</summary>
public sealed class TaktIOException : TaktException
{
    internal TaktIOException(string message) : base(TaktStatus.IO, message) { }
}

/// <summary>A file is truncated, damaged or inconsistent.</summary>
public sealed class TaktFormatException : TaktException
{
    internal TaktFormatException(string message) : base(TaktStatus.Format, message) { }
}

/// <summary>The input is valid, but takt or this CPU cannot run it.</summary>
public sealed class TaktUnsupportedException : TaktException
{
    internal TaktUnsupportedException(string message) : base(TaktStatus.Unsupported, message) { }
}

/// <summary>The work does not fit in the memory budget.</summary>
public sealed class TaktBudgetException : TaktException
{
    internal TaktBudgetException(string message) : base(TaktStatus.Budget, message) { }

    /// <summary>
    /// From <see cref="TaktRuntime.Plan"/>, what the model would need. Otherwise null.
    /// </summary>
    public MemoryPlan? Plan { get; internal set; }
}

/// <summary>The prompt does not fit in the context.</summary>
public sealed class TaktContextException : TaktException
{
    internal TaktContextException(string message) : base(TaktStatus.Context, message) { }
}

/// <summary>The chat template is missing, wrong, or refused the messages.</summary>
public sealed class TaktTemplateException : TaktException
{
    internal TaktTemplateException(string message) : base(TaktStatus.Template, message) { }
}

/// <summary>An input is past one of takt's limits.</summary>
public sealed class TaktLimitException : TaktException
{
    internal TaktLimitException(string message) : base(TaktStatus.Limit, message) { }
}

/// <summary>The model's streams and queue are full, or the runtime is busy.</summary>
public sealed class TaktBusyException : TaktException
{
    internal TaktBusyException(string message) : base(TaktStatus.Busy, message) { }
}

/// <summary>No event came in the time given. The request goes on.</summary>
public sealed class TaktTimeoutException : TaktException
{
    internal TaktTimeoutException(string message) : base(TaktStatus.Timeout, message) { }
}

/// <summary>
/// Packing was stopped. Callers see it inside an <see cref="OperationCanceledException"/>.
/// </summary>
public sealed class TaktCancelledException : TaktException
{
    internal TaktCancelledException(string message) : base(TaktStatus.Cancelled, message) { }
}

/// <summary>The model's output is not finite.</summary>
public sealed class TaktNumericException : TaktException
{
    internal TaktNumericException(string message) : base(TaktStatus.Numeric, message) { }
}

/// <summary>The operating system refused memory, a thread or a setting.</summary>
public sealed class TaktSystemException : TaktException
{
    internal TaktSystemException(string message) : base(TaktStatus.System, message) { }
}

/// <summary>The first token could not come by the request's deadline.</summary>
public sealed class TaktDeadlineException : TaktException
{
    internal TaktDeadlineException(string message) : base(TaktStatus.Deadline, message) { }
}

/// <summary>The self-check failed. The message names the part.</summary>
public sealed class TaktCheckException : TaktException
{
    internal TaktCheckException(string message) : base(TaktStatus.Check, message) { }

    /// <summary>From <see cref="TaktModel.Check"/>, what it had found. Otherwise null.</summary>
    public Checkup? Checkup { get; internal set; }
}

/// <summary>
/// There is no usable GPU, or it has been lost. After a loss, an isolated runtime replaces its
/// worker and goes on. Any other must be replaced by a new runtime.
/// </summary>
public sealed class TaktDeviceException : TaktException
{
    internal TaktDeviceException(string message) : base(TaktStatus.Device, message) { }
}

/// <summary>
/// The worker process of an isolated runtime died, stopped answering, or could not be brought back.
/// The requests that it had are lost.
/// </summary>
public sealed class TaktWorkerException : TaktException
{
    internal TaktWorkerException(string message, bool isFinal = false, Exception? cause = null)
        : base(TaktStatus.System, message, cause) => IsFinal = isFinal;

    /// <summary>The runtime has given up on restarts. Only a new runtime can go on.</summary>
    public bool IsFinal { get; }
}

/// <summary>The package's native files are missing, or cannot run in this process.</summary>
public sealed class TaktInstallationException : TaktException
{
    internal TaktInstallationException(string message, Exception? cause = null)
        : base(TaktStatus.System, message, cause) { }
}
