using System.Diagnostics;
using Takt.Hosting;
using Takt.Native;

namespace Takt;

/// <summary>
/// Gives a text one of some labels, or fills in a schema's fields from it, by a deadline. It tries
/// the cheapest way first, and climbs while it is unsure. Many threads may ask it at once.
/// </summary>
public sealed class TaktTask : IDisposable
{
    private readonly TaskLoader loader;
    private readonly Resource resource;

    internal TaktTask(TaskLoader loader)
    {
        this.loader = loader;
        resource = loader.Resource;
    }

    /// <summary>What the task's file and options came to.</summary>
    public TaskInfo Info => loader.Info;

    /// <summary>
    /// Gives the task its language model, which it keeps alive. The model first reads the
    /// instruction and the examples, which takes as long as such a prompt does.
    /// </summary>
    /// <param name="model">Of the same runtime. With null, jobs pass over that rung.</param>
    public void SetModel(TaktModel? model)
    {
        resource.ThrowIfDisposed();
        // The library cannot tell: to one worker, another's pointer is only a number.
        if (model != null && model.Resource.Host != resource.Host)
            throw new TaktArgumentException("the model is of another runtime than the task");
        loader.SetModel(resource.Host.AwaitSession(), model?.Resource);
    }

    /// <summary>
    /// Runs the rules and the classifier, and leaves slower rungs to the task's own threads. A rung
    /// that is missing, busy, slow or broken is no failure: the verdict tells of it.
    /// </summary>
    /// <param name="text">It may hold NULs.</param>
    /// <param name="options">Null for the task's defaults.</param>
    /// <param name="cancellationToken">
    /// Ends the job at any time, after which it throws <see cref="OperationCanceledException"/>.
    /// </param>
    /// <exception cref="TaktLimitException">The text is too long.</exception>
    /// <exception cref="TaktBusyException">All of the task's jobs are open.</exception>
    /// <exception cref="TaktDeadlineException">A restart outlasted the deadline.</exception>
    public TaktJob Submit(
        string text, JobOptions? options = null, CancellationToken cancellationToken = default)
    {
        var waited = Stopwatch.StartNew();
        Session session = resource.AwaitSession(DeadlineOf(options), cancellationToken);
        return SubmitTo(session, text, options, waited, cancellationToken);
    }

    /// <summary>Submits a text, and waits for its verdict, which comes by the deadline.</summary>
    /// <inheritdoc cref="Submit"/>
    public Verdict Run(
        string text, JobOptions? options = null, CancellationToken cancellationToken = default)
    {
        Session session = resource.Host.Latest;
        if (options == null && !cancellationToken.CanBeCanceled && session.Engine.IsAlive)
            return RunInOneCall(session, text);
        using TaktJob job = Submit(text, options, cancellationToken);
        return job.Wait();
    }

    /// <summary>As <see cref="Run"/>, but no thread is held while slower rungs work.</summary>
    /// <inheritdoc cref="Submit"/>
    public async Task<Verdict> RunAsync(
        string text, JobOptions? options = null, CancellationToken cancellationToken = default)
    {
        var waited = Stopwatch.StartNew();
        Session session = await resource
            .AwaitSessionAsync(DeadlineOf(options), cancellationToken)
            .ConfigureAwait(false);
        using TaktJob job = SubmitTo(session, text, options, waited, cancellationToken);
        return await job.WaitAsync().ConfigureAwait(false);
    }

    /// <summary>The task's counts, and how far its texts have drifted.</summary>
    public unsafe TaskStats GetStats()
    {
        using var call = Call.On(resource.Current);
        takt_task_stats* stats = call.PassDefaults<takt_task_stats>(Functions.TaskStatsInit);
        call.Check(Functions.TaskGetStats);
        return new TaskStats(stats);
    }

    /// <summary>Open jobs go on, and the memory is given back after the last of them.</summary>
    public void Dispose() => loader.Dispose();

    private TimeSpan DeadlineOf(JobOptions? options) => options?.Deadline ?? Info.Deadline;

    private unsafe TaktJob SubmitTo(
        Session session,
        string text,
        JobOptions? options,
        Stopwatch waited,
        CancellationToken cancellation)
    {
        NativeHandle task = resource.In(session);
        using var call = Call.On(task);
        var native = call.PassDefaults<takt_job_options>(Functions.JobOptionsInit, task);
        call.SetText(ref native->text, text);
        options?.WriteTo(native);
        Members.Spend(ref native->deadline_ms, waited.Elapsed);

        NativeHandle handle = resource.Host.Create(call, Functions.JobSubmit, Functions.JobFree);
        return new TaktJob(handle, session.News, cancellation);
    }

    /// <summary>It saves two round trips to a worker.</summary>
    private unsafe Verdict RunInOneCall(Session session, string text)
    {
        using var call = Call.On(resource.In(session));
        call.PassText(text);
        IntPtr* job = call.PassNew<IntPtr>();
        IntPtr* verdict = call.PassNew<IntPtr>();
        call.Check(Functions.TaskRun);
        using NativeHandle keepsVerdict = resource.Host.Own(call.Engine, *job, Functions.JobFree);
        return new Verdict(*call.View<takt_verdict>(*verdict), call);
    }
}
