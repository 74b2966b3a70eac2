// The enums of takt.h.
namespace Takt;

/// <summary>How a call of the library ended.</summary>
public enum TaktStatus
{
    /// <summary>It did not fail.</summary>
    Ok = 0,

    /// <summary>An argument or option is missing or out of range.</summary>
    Argument = 1,

    /// <summary>A file could not be opened, read or written.</summary>
    IO = 2,

    /// <summary>A file is truncated, damaged or inconsistent.</summary>
    Format = 3,

    /// <summary>The input is valid, but takt or this CPU cannot run it.</summary>
    Unsupported = 4,

    /// <summary>The work does not fit in the memory budget.</summary>
    Budget = 5,

    /// <summary>The prompt does not fit in the context.</summary>
    Context = 6,

    /// <summary>The chat template is missing, wrong, or refused the messages.</summary>
    Template = 7,

    /// <summary>An input is past one of takt's limits.</summary>
    Limit = 8,

    /// <summary>The model's streams and queue are full, or the runtime is busy.</summary>
    Busy = 9,

    /// <summary>No event came in the time given. The request goes on.</summary>
    Timeout = 10,

    /// <summary>Packing was stopped.</summary>
    Cancelled = 11,

    /// <summary>The model's output is not finite.</summary>
    Numeric = 12,

    /// <summary>The operating system refused memory, a thread or a setting.</summary>
    System = 13,

    /// <summary>The first token could not come by the request's deadline.</summary>
    Deadline = 14,

    /// <summary>The self-check failed.</summary>
    Check = 15,

    /// <summary>There is no usable GPU, or it has been lost.</summary>
    Device = 16,
}

/// <summary>The device "gpu" is the first of these kinds that the machine has.</summary>
public enum GpuKind
{
    /// <summary>It has memory of its own.</summary>
    Discrete = 0,

    /// <summary>It shares the CPU's memory.</summary>
    Integrated = 1,

    /// <summary>A virtual machine's, or of no other kind.</summary>
    Virtual = 2,

    /// <summary>A driver that runs on the CPU. It is used only if it is named.</summary>
    Software = 3,
}

/// <summary>How the system weighs takt's threads against others that want the same core.</summary>
public enum CpuPriority
{
    /// <summary>As the thread that creates the runtime, or starts its worker.</summary>
    Inherited = 0,

    /// <summary>Only when nothing else would run.</summary>
    Idle = 1,

    /// <summary>After ordinary threads.</summary>
    Low = 2,

    /// <summary>Before ordinary threads. Needs a privilege.</summary>
    High = 3,
}

/// <summary>How keys and values are stored.</summary>
public enum KvType
{
    /// <summary>As 16-bit floats.</summary>
    F16 = 0,

    /// <summary>As bytes, in about half the room.</summary>
    Q8 = 1,
}

/// <summary>What a load did with the cache of packed models.</summary>
public enum CacheUse
{
    /// <summary>An earlier load had packed the model.</summary>
    Mapped = 0,

    /// <summary>This load packed it.</summary>
    Written = 1,

    /// <summary>The cache file was stale or damaged, so this load packed it again.</summary>
    Rebuilt = 2,

    /// <summary>It was packed to memory. <see cref="ModelInfo.CacheNote"/> says why.</summary>
    None = 3,
}

/// <summary>How a plain text becomes tokens.</summary>
[Flags]
public enum TokenizeFlags
{
    /// <summary>Only the text, as text.</summary>
    None = 0,

    /// <summary>Put the tokens that the model expects around it, such as its start token.</summary>
    AddMarkers = 1,

    /// <summary>
    /// Turn text that spells a control token into that token. Never for a user's text.
    /// </summary>
    ControlTokens = 2,
}

/// <summary>Why an answer ended.</summary>
public enum FinishReason
{
    /// <summary>Never in a result.</summary>
    None = 0,

    /// <summary>The model ended its answer, or its format did.</summary>
    EndOfTurn = 1,

    /// <summary>One of <see cref="RequestOptions.Stop"/> came.</summary>
    StopString = 2,

    /// <summary>It reached <see cref="RequestOptions.MaxTokens"/>.</summary>
    MaxTokens = 3,

    /// <summary>The context has no more room.</summary>
    ContextFull = 4,

    /// <summary><see cref="TaktRequest.Cancel"/> was called.</summary>
    Cancelled = 5,

    /// <summary><see cref="RequestOptions.Deadline"/> passed.</summary>
    Deadline = 6,
}

/// <summary>What a <see cref="RequestEvent"/> reports.</summary>
public enum EventKind
{
    /// <summary>A generated token.</summary>
    Token = 1,

    /// <summary>A prompt token that <see cref="RequestOptions.ScoreFrom"/> asked for.</summary>
    PromptToken = 2,

    /// <summary>The last event.</summary>
    End = 3,
}

/// <summary>Which of a text's hidden states make its embedding.</summary>
public enum Pooling
{
    /// <summary>No embedding is wanted.</summary>
    None = 0,

    /// <summary>
    /// As the model's files say. If they do not: a language model's last, and an encoder's mean.
    /// </summary>
    Model = 1,

    /// <summary>The last token's.</summary>
    Last = 2,

    /// <summary>The mean of all the tokens'.</summary>
    Mean = 3,

    /// <summary>The first token's.</summary>
    First = 4,
}

/// <summary>How closely a model looks at a picture.</summary>
public enum PictureDetail
{
    /// <summary>As the model's files say, which is usually in several tiles.</summary>
    High = 0,

    /// <summary>One tile: many times faster.</summary>
    Low = 1,
}

/// <summary>The ways in which a task answers, cheapest first.</summary>
public enum Rung
{
    /// <summary>No rung had an answer, so the task's default stands.</summary>
    None = 0,

    /// <summary>Keywords and patterns.</summary>
    Rules = 1,

    /// <summary>A classifier from <c>takt train</c>.</summary>
    Classifier = 2,

    /// <summary>An ONNX classifier or encoder.</summary>
    Onnx = 3,

    /// <summary>The language model of <see cref="TaktTask.SetModel"/>.</summary>
    Model = 4,

    /// <summary>The caller's own: see <see cref="TaktJob.Offer"/>.</summary>
    Remote = 5,
}

/// <summary>Callers choose one through <see cref="Format"/>.</summary>
internal enum FormatKind
{
    Text = 0,
    JsonSchema = 1,
    Regex = 2,
    Choices = 3,
    Calls = 4,
}

/// <summary>Callers choose these through <see cref="Chat"/>.</summary>
[Flags]
internal enum ChatFlags
{
    Continue = 1,
}
