using Takt.Native;

namespace Takt;

/// <summary>What a loaded task is.</summary>
public sealed unsafe class TaskInfo
{
    private TaskInfo(in takt_task_info native, Call call)
    {
        Name = call.ReadString(native.name);
        Labels = call.ReadStrings(native.labels, native.label_count);
        Schema = call.ReadOptionalString(native.schema);
        Rungs = RungSet.FromBits(native.rungs);
        Model = call.ReadOptionalString(native.model);
        Messages = (call.ReadArray<takt_message>(native.messages, native.message_count) ?? [])
            .Select(message => ChatMessage.Read(message, call))
            .ToArray();
        Deadline = Members.Duration(native.deadline_ms);
        TextBytes = (int)native.text_bytes;
        IsPrivate = native.is_private != 0;
        MemoryBytes = (long)native.memory_bytes;
    }

    /// <summary>As the file gives it, or else the file's own name.</summary>
    public string Name { get; }

    /// <summary>Null if the task has a schema.</summary>
    public IReadOnlyList<string>? Labels { get; }

    /// <summary>JSON, or null if the task has labels.</summary>
    public string? Schema { get; }

    /// <summary>Those that it has and may use, cheapest first.</summary>
    public IReadOnlyList<Rung> Rungs { get; }

    /// <summary>The language model that the file suggests: a path or a hub name.</summary>
    public string? Model { get; }

    /// <summary>
    /// What a language model is told before the text: the instruction, and the examples as turns.
    /// </summary>
    public IReadOnlyList<ChatMessage> Messages { get; }

    /// <summary>Of a job that is given no other.</summary>
    public TimeSpan Deadline { get; }

    /// <summary>The longest text, in UTF-8.</summary>
    public int TextBytes { get; }

    /// <summary>Its texts must not leave the machine.</summary>
    public bool IsPrivate { get; }

    /// <summary>What it has reserved of the runtime's budget.</summary>
    public long MemoryBytes { get; }

    internal static TaskInfo Read(NativeHandle task)
    {
        using var call = Call.On(task);
        IntPtr info = call.Run(Functions.TaskGetInfo);
        return new TaskInfo(*call.View<takt_task_info>(info), call);
    }
}
