using Takt.Native;

namespace Takt;

/// <summary>What a task has done since its load, or a worker's restart.</summary>
public sealed unsafe class TaskStats
{
    internal TaskStats(takt_task_stats* native)
    {
        OpenJobs = (int)native->open_jobs;
        Answers = RungSet.All.ToDictionary(rung => rung, rung => (long)native->answers[(int)rung]);
        UnsureAnswers = (long)native->unsure_answers;
        Deadlines = (long)native->deadlines;
        LengthDrift = new Drift(native->length_drift);
        ConfidenceDrift = new Drift(native->confidence_drift);
    }

    /// <summary>Jobs that have not been disposed of.</summary>
    public int OpenJobs { get; }

    /// <summary>The other jobs, by their verdict's rung.</summary>
    public IReadOnlyDictionary<Rung, long> Answers { get; }

    /// <summary>Of those, the ones that no rung was sure of.</summary>
    public long UnsureAnswers { get; }

    /// <summary>Jobs that were still climbing when their time ran out.</summary>
    public long Deadlines { get; }

    /// <summary>Of the texts' lengths.</summary>
    public Drift LengthDrift { get; }

    /// <summary>Of the classifier's confidence.</summary>
    public Drift ConfidenceDrift { get; }
}
