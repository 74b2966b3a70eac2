using Takt.Native;

namespace Takt;

/// <summary>How one text goes through a task.</summary>
public sealed class JobOptions
{
    /// <summary>
    /// From submission. The default is the task's. With zero, only rules and the classifier run.
    /// </summary>
    public TimeSpan? Deadline { get; set; }

    /// <summary>As <see cref="RequestOptions.CacheScope"/>.</summary>
    public ulong CacheScope { get; set; }

    /// <summary>As <see cref="RequestOptions.Priority"/>.</summary>
    public int Priority { get; set; }

    internal unsafe void WriteTo(takt_job_options* native)
    {
        Members.Set(ref native->deadline_ms, Deadline);
        native->cache_scope = CacheScope;
        native->priority = Priority;
    }
}
