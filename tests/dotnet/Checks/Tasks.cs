namespace Checks;

/// <summary>Tasks and their jobs. Reports.Verdicts has the answers checked.</summary>
public static class Tasks
{
    public static void ATaskDescribesItself()
    {
        using TaktRuntime runtime = NewRuntime();
        using TaktTask task = LoadAlarms(runtime, new TaskOptions { TextBytes = 100 });
        TaskInfo info = task.Info;
        Equal(("alarms", Toy, null), (info.Name, info.Model, info.Schema));
        Equal((60, 100, true), (info.Deadline.TotalSeconds, info.TextBytes, info.IsPrivate));
        Same(["Leak", "Noise", "过热"], info.Labels!);
        Same([Rung.Rules, Rung.Model], info.Rungs);
        Same(["rules", "model"], info.Rungs.Select(runtime.NameOf));
        Same(["system", "user", "assistant"], info.Messages.Select(each => each.Role));
        Same(["发烫", "过热"], info.Messages.Skip(1).Select(each => each.Content));
        That(info.MemoryBytes > 0);

        using TaktTask narrow = LoadAlarms(runtime, new TaskOptions { Rungs = [Rung.Model] });
        Equal(Rung.None, narrow.Run("oil").Rung);
    }

    public static void FieldsComeAsJson()
    {
        const string Schema = """{"type":"object","properties":{"tag":{"type":"string"}}}""";
        const string Json = $$"""
            {"version": 1, "schema": {{Schema}}, "rules": [{"pattern": "(?<tag>泵\\d)"}]}
            """;
        using TaktRuntime runtime = NewRuntime();
        using TaktTask task = runtime.LoadTask("orders", new TaskOptions { Json = Json });
        Equal((null, Schema), (task.Info.Labels, task.Info.Schema!.Replace(" ", "")));
        Verdict verdict = task.Run("fix\0 泵7");
        Equal((null, """{"tag":"泵7"}"""), (verdict.Label, verdict.Fields!.Replace(" ", "")));
        Equal(null, task.Run("").Fields);
    }

    public static void AnOfferCountsIfItIsValidAndSurer()
    {
        using TaktRuntime runtime = NewRuntime();
        using TaktTask task = LoadAlarms(runtime);
        using (TaktJob job = task.Submit("hum"))
        {
            Equal(("Noise", Rung.None), (job.Wait().Label, job.Wait().Rung));
            That(job.Offer(null, note: "没有").Why.EndsWith("remote: 没有"));
            Equal(Rung.None, job.Offer("Fire", 1).Rung);
            Verdict offered = job.Offer("过热", 0.625f);
            Equal(("过热", Rung.Remote), (offered.Label, offered.Rung));
            Equal(0.625f, offered.Confidence);
            Equal("过热", job.Offer("Leak", 0.5f).Label);
            That(float.IsNaN(job.Offer("Leak").Confidence));
            Throws<TaktArgumentException>(() => job.Offer("Leak", 2), "confidence");
            Equal(1, task.GetStats().OpenJobs);
        }
        task.Run("oil");
        TaskStats stats = task.GetStats();
        Equal((1, 1), (stats.Answers[Rung.Rules], stats.Answers[Rung.Remote]));
        Equal((0, 1, 0), (stats.OpenJobs, stats.UnsureAnswers, stats.Deadlines));
        That(double.IsNaN(stats.LengthDrift.Distance));
    }

    public static void DriftIsMeasured()
    {
        using TaktRuntime runtime = NewRuntime();
        using TaktTask task = runtime.LoadTask(Classifier);
        // Longer than any text that it was trained on.
        for (int i = 0; i < 30; i++)
            task.Run(new string('a', 200));
        Drift drift = task.GetStats().LengthDrift;
        That(drift.Distance > 0.99 && drift.PValue < 0.001);
    }

    public static void FailuresAreTyped()
    {
        using TaktRuntime runtime = NewRuntime();
        Throws<TaktIOException>(() => runtime.LoadTask(Path.Combine(Scratch, "absent.json")));
        Throws<TaktFormatException>(() => LoadAlarms(runtime, new TaskOptions { Json = "{" }));
        Throws<ArgumentException>(() => LoadAlarms(runtime, new() { Rungs = [(Rung)33] }), "rung");

        using TaktTask task = LoadAlarms(runtime, new TaskOptions { Jobs = 1, TextBytes = 4 });
        Throws<TaktLimitException>(() => task.Run("温度"));
        Throws<ArgumentNullException>(() => task.Run(null!));
        Throws<TaktArgumentException>(() => task.Run("", new() { Priority = int.MaxValue }));
        using TaktModel foreign = LoadToy();
        Throws<TaktArgumentException>(() => task.SetModel(foreign), "another runtime");
        using (task.Submit("oil"))
            Fails<TaktBusyException>(task.RunAsync("oil"));
        Equal("Leak", task.Run("oil").Label);
    }

    public static async Task ThreadsShareATask()
    {
        using TaktRuntime runtime = NewRuntime();
        using TaktModel model = runtime.Load(Toy, new ModelOptions { ContextTokens = 512 });
        using TaktTask task = LoadAlarms(runtime, new TaskOptions { Jobs = 24 });
        task.SetModel(model);
        Task<Verdict> Ask(int number) => (number % 3) switch
        {
            0 => OnThread(() => task.Run($"fan {number}")),
            1 => OnThread(() => task.Run($"fan {number}", new JobOptions { CacheScope = 1 })),
            _ => task.RunAsync($"fan {number}"),
        };

        Verdict[] together = await Task.WhenAll(Enumerable.Range(0, 24).Select(Ask));
        for (int number = 0; number < together.Length; number++)
            Equal((await Ask(number)).Confidence, together[number].Confidence);
        Equal(48, task.GetStats().Answers[Rung.Model]);
    }

    public static async Task ADeadlineBringsAVerdict()
    {
        using TaktRuntime runtime = NewSlowRuntime();
        using TaktTask task = LoadEndless(runtime);
        var hurried = new JobOptions { Deadline = TimeSpan.FromMilliseconds(300) };
        Verdict[] verdicts = [task.Run("", hurried), await task.RunAsync("", hurried)];
        foreach (Verdict verdict in verdicts)
        {
            Equal("model: no answer by the deadline", verdict.Why);
            That(!verdict.MetDeadline && verdict.Elapsed > TimeSpan.FromMilliseconds(250));
        }
        Equal(2, task.GetStats().Deadlines);
    }

    public static void WaitingJobsHoldNoThreadsAndATokenEndsThem()
    {
        const int Jobs = 64;
        using TaktRuntime runtime = NewSlowRuntime();
        using TaktTask task = LoadEndless(runtime, Jobs + 1);
        using var source = new CancellationTokenSource();
        Task blocking = OnThread(() => task.Run(LongText, null, source.Token));
        int threadsBefore = Usage.Threads;

        Task[] waiting =
            [.. Enumerable.Range(0, Jobs).Select(_ => task.RunAsync(LongText, null, source.Token))];
        Eventually(() => task.GetStats().OpenJobs == Jobs + 1);
        Eventually(() => Usage.BusyPoolThreads <= 1);
        That(Usage.Threads - threadsBefore < Jobs / 4);

        source.Cancel();
        foreach (Task wait in waiting.Append(blocking))
            Equal(source.Token, Fails<OperationCanceledException>(wait).CancellationToken);
        Equal(0, task.GetStats().OpenJobs);
    }

    public static void DisposalEndsAWait()
    {
        TaktRuntime runtime = NewSlowRuntime();
        TaktTask task = LoadEndless(runtime);
        TaktJob job = task.Submit(LongText);
        Task[] waits = [OnThread(job.Wait), job.WaitAsync()];
        runtime.Dispose();
        task.Dispose();
        task.Dispose();
        Throws<ObjectDisposedException>(() => task.Run(""));
        Throws<ObjectDisposedException>(() => task.SetModel(null));

        That(!job.TryWait(TimeSpan.Zero, out _));
        Throws<TaktTimeoutException>(() => job.Wait(TimeSpan.FromMilliseconds(30)));
        Throws<TaktArgumentException>(() => job.Offer("{}"), "no verdict");
        Parallel.Invoke(job.Dispose, job.Dispose);
        foreach (Task wait in waits)
            Fails<ObjectDisposedException>(wait);
        Eventually(() => runtime.WorkerProcessId == null);
    }

    public static void DisposalMayRaceWithEverything()
    {
        TaktRuntime runtime = NewRuntime();
        for (int round = 0; round < 20; round++)
        {
            TaktModel model = runtime.Load(Toy, new ModelOptions { ContextTokens = 512 });
            TaktTask task = LoadAlarms(runtime);
            TaktJob job = task.Submit("oil");
            Task[] users =
            [
                Repeat(() => task.SetModel(model)),
                Repeat(() => task.SetModel(null)),
                Repeat(() => task.Run("hum")),
                Repeat(() => task.RunAsync("hum").GetAwaiter().GetResult()),
                Repeat(() => job.Offer("Noise")),
            ];
            Thread.Sleep(round % 5);
            Parallel.Invoke(job.Dispose, task.Dispose, task.Dispose, model.Dispose);
            foreach (Task user in users)
                Fails<ObjectDisposedException>(user);
        }
        // Any object that was lost on the way would keep the worker.
        runtime.Dispose();
        Equal(null, runtime.WorkerProcessId);
    }
}
