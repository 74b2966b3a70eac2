using Takt.Native;

namespace Takt;

/// <summary>How a task is loaded. Null leaves an option at the library's default.</summary>
public sealed class TaskOptions
{
    /// <summary>Jobs that can be open at once. Default 16.</summary>
    public int? Jobs { get; set; }

    /// <summary>
    /// The task's JSON, in place of the file's. The path then only names the task, and is where its
    /// relative paths start.
    /// </summary>
    public string? Json { get; set; }

    /// <summary>A file from <c>takt train</c>, in place of any that the task names.</summary>
    public string? Classifier { get; set; }

    /// <summary>As <see cref="EncoderOptions.Library"/>.</summary>
    public string? OnnxLibrary { get; set; }

    /// <summary>The rungs that may be used. Default all.</summary>
    public IEnumerable<Rung>? Rungs { get; set; }

    /// <summary>The longest text, in UTF-8. Default 8,192.</summary>
    public int? TextBytes { get; set; }

    internal TaskOptions Snapshot()
    {
        var copy = (TaskOptions)MemberwiseClone();
        copy.Classifier = Require.FullPathOrNull(Classifier);
        copy.OnnxLibrary = Require.FullPathOrNull(OnnxLibrary);
        copy.Rungs = Rungs?.ToArray();
        return copy;
    }

    internal unsafe void PassTo(Call call)
    {
        var native = call.PassDefaults<takt_task_options>(Functions.TaskOptionsInit);
        Members.Set(ref native->jobs, Jobs);
        call.SetString(ref native->json, Json);
        call.SetString(ref native->classifier, Classifier);
        call.SetString(ref native->onnx_library, OnnxLibrary);
        if (Rungs != null)
            native->rungs = RungSet.ToBits(Rungs, nameof(Rungs));
        Members.Set(ref native->text_bytes, TextBytes);
    }
}
