using System.Text;
using Takt.Native;

namespace Takt.Isolation;

/// <summary>Runs calls in one worker process, until that dies.</summary>
internal sealed unsafe class WorkerEngine : Engine
{
    private static readonly Function ProgressAnswer = new("takt_progress_answer", _ => { });

    private readonly WorkerProcess process;
    private readonly Watchdog watchdog;
    private readonly Thread watching;
    private readonly Thread reading;
    private readonly TaskCompletionSource<string> ended = new();
    private readonly Dictionary<string, uint> functionNumbers = [];

    /// <summary>By call id. Its lock also orders a new call against the worker's death.</summary>
    private readonly Dictionary<long, Mailbox> pending = [];

    private IntPtr progressFunction;
    private volatile bool hasLostGpu;
    private volatile string? killedBecause;
    private volatile string? failure;

    public WorkerEngine(RuntimeOptions options)
    {
        watchdog = new Watchdog(options, Kill);
        process = new WorkerProcess(watchdog.HeartbeatMs);
        watching = watchdog.Start(Ended);

        if (!Survives(ReadHello))
            throw new TaktWorkerException(failure!);
        reading = Threads.Start("takt worker's replies", () => Survives(ReadReplies));
    }

    public int ProcessId => process.Id;

    /// <summary>Gives the reason, once the process is gone.</summary>
    public Task<string> Ended => ended.Task;

    public override bool IsAlive => failure == null;

    public override bool HasLostGpu => hasLostGpu;

    public override IntPtr ProgressFunction => progressFunction;

    public override void Run(Function function, Call call)
    {
        if (!functionNumbers.TryGetValue(function.Name, out uint number))
            throw new TaktInstallationException($"takt-worker has no {function.Name}");
        lock (pending)
        {
            ThrowIfDead();
            pending.Add(call.Id, call.Mailbox);
        }
        try
        {
            Send(number, call);
            AwaitReply(call);
        }
        finally
        {
            lock (pending)
                pending.Remove(call.Id);
        }
    }

    public override byte* View(Call call, IntPtr address, long size) =>
        call.Mailbox.FindAttachment(call.Block.Size, address, size);

    public override IntPtr Share(
        Call call, byte* bytes, int size, CancellationToken cancellation) =>
        Parcel.Send(call, bytes, size, cancellation);

    public override void ThrowIfDead()
    {
        if (failure != null)
            throw new TaktWorkerException(failure);
    }

    public override void Dispose()
    {
        process.Pipes.CloseInput();
        if (!Ended.Wait((int)watchdog.IntervalMs))
            Kill("did not leave when asked");
        // Mono's Environment.Exit can spin for ever on a thread that is just leaving a wait.
        reading.Join();
        watching.Join();
    }

    private void Send(uint number, Call call)
    {
        try
        {
            process.Pipes.WriteCall(number, call);
        }
        catch (ObjectDisposedException)
        {
            // Whoever closed its input is seeing it out.
        }
        catch (IOException)
        {
            // The reading thread finds out why, and tells every call that is pending.
            process.Kill();
        }
    }

    private void AwaitReply(Call call)
    {
        Mailbox mailbox = call.Mailbox;
        while (mailbox.Take() is { } kind)
        {
            if (kind == FrameKind.Reply && mailbox.Size >= call.Block.Size)
            {
                call.Block.CopyFrom(mailbox.Bytes);
                return;
            }
            if (kind == FrameKind.Progress && mailbox.Size == sizeof(ProgressReport))
                AnswerProgress(*(ProgressReport*)mailbox.Bytes, call.Listener);
            else
                Kill("sent a reply that does not fit its call");
        }
        throw new TaktWorkerException(failure!);
    }

    private void AnswerProgress(ProgressReport report, ProgressListener? listener)
    {
        bool goOn = listener?.Report(report.DoneBytes, report.TotalBytes) ?? true;
        using var answer = Call.On(this);
        answer.Pass(report.Question);
        answer.Pass(goOn.ToByte());
        answer.Run(ProgressAnswer);
    }

    private void ReadHello()
    {
        Frame frame = process.Pipes.Read(out byte[] payload);
        if (frame.Kind != FrameKind.Hello || frame.Size < sizeof(long))
            throw new InvalidDataException();
        progressFunction = (IntPtr)BitConverter.ToInt64(payload, 0);
        string[] names = Encoding.ASCII
            .GetString(payload, sizeof(long), (int)frame.Size - sizeof(long))
            .Split('\0');
        for (uint number = 0; number < names.Length; number++)
            functionNumbers[names[number]] = number;
    }

    private void ReadReplies()
    {
        while (true)
        {
            Frame frame = process.Pipes.Read(out byte[] payload);
            watchdog.Feed();
            if (frame.Kind == FrameKind.Heartbeat && frame.Size == sizeof(long))
                watchdog.HearHeartbeat(BitConverter.ToInt64(payload, 0));
            if (frame.Kind == FrameKind.GpuLost)
                hasLostGpu = true;
            lock (pending)
            {
                if (pending.TryGetValue(frame.CallId, out Mailbox? mailbox))
                    mailbox.Deliver(frame.Kind, payload, (int)frame.Size);
            }
        }
    }

    /// <summary>Any end of the worker shows as a failed read, and is dealt with here.</summary>
    private bool Survives(Action read)
    {
        try
        {
            read();
            return true;
        }
        catch (InvalidDataException)
        {
            Kill("sent something that is not a frame");
        }
        catch (IOException)
        {
            // The pipe closed.
        }

        string ending = process.Reap();
        lock (pending)
        {
            failure = $"the worker process {killedBecause ?? ending}";
            foreach (Mailbox mailbox in pending.Values)
                mailbox.Abandon();
        }
        ended.SetResult(failure);
        return false;
    }

    private void Kill(string reason)
    {
        killedBecause ??= $"{reason}, and was killed";
        process.Kill();
    }
}
