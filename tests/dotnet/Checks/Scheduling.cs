namespace Checks;

/// <summary>Threads, waiting, and requests that end early.</summary>
public static class Scheduling
{
    public static async Task ThreadsShareAModel()
    {
        var options = new ModelOptions { ContextTokens = 512, Streams = 4, QueueRequests = 20 };
        using TaktModel model = LoadToy(options);
        Task<Answer> Ask(int seed) => seed % 2 == 0
            ? OnThread(() => model.Generate(Question, Sampled(40, (ulong)seed)))
            : model.GenerateAsync(Question, Sampled(40, (ulong)seed));

        Answer[] together = await Task.WhenAll(Enumerable.Range(0, 24).Select(Ask));
        for (int seed = 0; seed < together.Length; seed++)
            Same((await Ask(seed)).Tokens, together[seed].Tokens);
        Equal(24, together.Select(answer => answer.Result.LogitsHash).Distinct().Count());
    }

    public static void WaitingStreamsHoldNoThreads()
    {
        const int Streams = 64;
        using TaktRuntime runtime = NewSlowRuntime();
        using TaktModel model = LoadSlow(runtime, queue: Streams);
        using TaktRequest ahead = model.Submit(LongPrompt, new RequestOptions { Priority = 1 });
        int threadsBefore = Usage.Threads;

        Task<Answer>[] waiting = Enumerable.Range(0, Streams)
            .Select(_ => model.GenerateAsync(Question, Sampled(2)))
            .ToArray();
        Thread.Sleep(100);
        That(waiting.All(task => !task.IsCompleted));
        Eventually(() => Usage.BusyPoolThreads <= 1);
        That(Usage.Threads - threadsBefore < Streams / 4);

        ahead.Dispose();
        That(waiting.All(task => task.Result.Tokens.Count == 2));
    }

    public static void UrgentWorkGoesFirst()
    {
        using TaktRuntime runtime = NewSlowRuntime();
        using TaktModel model = LoadSlow(runtime, queue: 1);
        using TaktRequest routine = model.Submit(LongPrompt);
        RequestOptions urgent = Sampled(2);
        urgent.Priority = 1;
        Equal(2, model.Generate(Question, urgent).Tokens.Count);

        That(!routine.TryNext(TimeSpan.Zero, out _));
        Throws<TaktTimeoutException>(() => routine.Next(TimeSpan.FromMilliseconds(1)));
        routine.Cancel();
        Equal(FinishReason.Cancelled, routine.ReadToEnd().Result.Finish);
    }

    public static async Task ADeadlineEndsAnAnswer()
    {
        using TaktRuntime runtime = NewSlowRuntime();
        using TaktModel model = LoadSlow(runtime, queue: 1);
        RequestOptions options = Sampled();
        options.Deadline = TimeSpan.FromMilliseconds(300);
        Equal(FinishReason.Deadline, model.Generate(Question, options).Result.Finish);
        Equal(FinishReason.Deadline, (await model.GenerateAsync(Question, options)).Result.Finish);
    }

    public static void ATokenEndsAWait()
    {
        using TaktRuntime runtime = NewSlowRuntime();
        using TaktModel model = LoadSlow(runtime, queue: 3);
        using var source = new CancellationTokenSource();
        Task[] waiting =
        [
            OnThread(() => model.Generate(LongPrompt, null, source.Token)),
            model.GenerateAsync(LongPrompt, null, source.Token),
            model.StreamAsync(LongPrompt).GetAsyncEnumerator(source.Token).MoveNextAsync(),
        ];
        source.CancelAfter(100);
        foreach (Task task in waiting)
            Equal(source.Token, Fails<OperationCanceledException>(task).CancellationToken);

        Throws<OperationCanceledException>(() => model.Submit(Question, null, source.Token));
        Eventually(() => model.GetStats() is { RunningRequests: 0, WaitingRequests: 0 });
    }

    public static async Task LeavingALoopGivesItsStreamBack()
    {
        using TaktModel model = LoadToy(new ModelOptions { ContextTokens = 512, Streams = 1 });
        for (int round = 0; round < 3; round++)
        {
            Equal(EventKind.Token, model.Stream(Question, Sampled()).First().Kind);
            await foreach (RequestEvent each in model.StreamAsync(Question, Sampled()))
            {
                Equal(EventKind.Token, each.Kind);
                break;
            }
#if NET
            IAsyncEnumerable<RequestEvent> events = model.StreamAsync(Question, Sampled());
            using var source = new CancellationTokenSource();
            async Task ReadAndCancel()
            {
                await foreach (RequestEvent _ in events.WithCancellation(source.Token))
                    source.Cancel();
            }
            Fails<OperationCanceledException>(ReadAndCancel());
#endif
        }
    }
}
