namespace Checks;

/// <summary>Disposal at awkward moments, collections and finalizers.</summary>
public static class Lifetimes
{
    public static void ObjectsGoInAnyOrderAndTwice()
    {
        TaktRuntime runtime = NewRuntime();
        TaktModel model = runtime.Load(Toy);
        TaktTokenizer tokenizer = runtime.LoadTokenizer(Toy);
        ulong expected = model.Generate(Question, Sampled(300)).Result.LogitsHash;
        TaktRequest request = model.Submit(Question, Sampled(300));
        request.Next();

        DisposeOf(runtime, runtime, model.Tokenizer, model, model);
        Equal(expected, request.ReadToEndAsync().Result.Result.LogitsHash);
        Equal(2, tokenizer.Tokenize("a").Length);

        DisposeOf(request, request, tokenizer, tokenizer);
        request.Cancel();
        Throws<ObjectDisposedException>(() => runtime.Load(Toy));
        Throws<ObjectDisposedException>(() => model.Submit(Question));
        Throws<ObjectDisposedException>(() => model.Tokenizer.Tokenize("a"));
        Throws<ObjectDisposedException>(() => tokenizer.Tokenize("a"));
        Throws<ObjectDisposedException>(() => request.Next());
        Equal(null, runtime.WorkerProcessId);
    }

    public static void DisposalEndsAWait()
    {
        using TaktRuntime runtime = NewSlowRuntime();
        using TaktModel model = LoadSlow(runtime, queue: 1);
        TaktRequest blocking = model.Submit(LongPrompt);
        TaktRequest awaiting = model.Submit(LongPrompt);
        Task[] reads = [OnThread(() => blocking.Read(new char[8], 0, 8)), awaiting.NextAsync()];
        Thread.Sleep(50);
        DisposeOf(runtime, model, blocking, awaiting);
        foreach (Task read in reads)
            Fails<ObjectDisposedException>(read);
    }

    public static void DisposalMayRaceWithEverything()
    {
        using TaktRuntime runtime = NewRuntime();
        for (int round = 0; round < 50; round++)
        {
            TaktModel model = runtime.Load(Toy, new ModelOptions { ContextTokens = 512 });
            TaktRequest request = model.Submit(Question, Sampled());
            Task[] users =
            [
                Repeat(() => request.Next()),
                Repeat(() => request.NextAsync().GetAwaiter().GetResult()),
                Repeat(() => model.Tokenizer.Tokenize("Pump")),
                Repeat(() => model.GetStats()),
            ];
            Thread.Sleep(round % 3);
            Parallel.Invoke(
                request.Dispose, request.Dispose, request.Cancel, model.Dispose, model.Dispose);
            foreach (Task user in users)
                Fails<ObjectDisposedException>(user);
        }
    }

    public static void CollectionsDisturbNoAnswer()
    {
        using TaktModel kept = LoadToy();
        ulong expected = kept.Generate(Question, Sampled(200)).Result.LogitsHash;

        // Only the request keeps this model and its runtime alive.
        using TaktRequest request =
            OnThread(() => NewRuntime().Load(Toy).Submit(Question, Sampled(200))).Result;
        Task<Answer> beside = kept.GenerateAsync(Question, Sampled(200));
        for (int events = 0; request.Next().Kind != EventKind.End; events++)
        {
            if (events % 10 == 0)
                CollectEverything();
        }
        Equal(expected, request.Result!.LogitsHash);
        Equal(expected, beside.Result.Result.LogitsHash);
    }

    public static void ADroppedRequestGivesItsStreamBack()
    {
        using TaktModel model = LoadToy();
        using var lasting = new CancellationTokenSource();
        OnThread(() => model.Submit(Question, Sampled(), lasting.Token).Next()).Wait();
        Eventually(() =>
        {
            CollectEverything();
            return model.GetStats().UsedKvTokens == 0;
        });
        Equal(1, model.Generate(Question, Sampled(1)).Tokens.Count);
    }

    public static void FinalizersGiveEverythingBack()
    {
        // Mono takes any stale word on a stack for a reference, so a dropped object may linger.
        int mayLinger = Type.GetType("Mono.Runtime") != null ? 2 : 0;
        List<int> workers = [];
        ExpectNoGrowth(cycles: 20, () =>
        {
            // On a thread that ends, so that no stack is left to hold the objects.
            if (OnThread(LoadAskAndDrop).Result is { } worker)
                workers.Add(worker);
            Eventually(() =>
            {
                CollectEverything();
                workers.RemoveAll(each => !Usage.IsRunning(each));
                return workers.Count <= mayLinger;
            });
        });
    }

    public static void RuntimesComeAndGoWithoutGrowth() => ExpectNoGrowth(cycles: 100, () =>
    {
        using TaktRuntime runtime = NewRuntime(new RuntimeOptions { Threads = 2 });
        LoadAskAndUnload(runtime);
    });

    public static void ModelsComeAndGoWithoutGrowth()
    {
        using TaktRuntime runtime = NewRuntime(new RuntimeOptions { MemoryBytes = 32 << 20 });
        ExpectNoGrowth(cycles: 100, () => LoadAskAndUnload(runtime), runtime.WorkerProcessId);
    }

    /// <summary>Gives the worker's id, if there is one.</summary>
    private static int? LoadAskAndDrop()
    {
        TaktRuntime runtime = NewRuntime(new RuntimeOptions { Threads = 2 });
        TaktModel model = runtime.Load(Toy, new ModelOptions { TouchKv = true });
        model.Submit(Question, Sampled()).NextAsync().Wait();
        return runtime.WorkerProcessId;
    }

    private static void LoadAskAndUnload(TaktRuntime runtime)
    {
        using TaktModel model = runtime.Load(Toy, new ModelOptions { TouchKv = true });
        using TaktRequest request = model.Submit(Question, Sampled());
        request.NextAsync().Wait();
        // The first collections' budget is large, and would otherwise look like growth.
        GC.Collect(0);
    }

    /// <summary>One leaked model is over 1 MiB, and one leaked runtime has threads.</summary>
    private static void ExpectNoGrowth(int cycles, Action cycle, int? processId = null)
    {
        for (int i = 0; i < 10; i++)
            cycle();
        CollectEverything();
        long resident = Usage.ResidentBytes(processId);
        long managed = GC.GetTotalMemory(forceFullCollection: true);
        (int threads, int handles) = (Usage.Threads, Usage.Handles);

        for (int i = 0; i < cycles; i++)
            cycle();
        // The runtime's own pool may have grown, but not by a thread a cycle.
        Eventually(() =>
        {
            CollectEverything();
            return Usage.Threads < threads + cycles && Usage.Handles < handles + cycles;
        });
        long managedGrowth = GC.GetTotalMemory(forceFullCollection: true) - managed;
        long residentGrowth = Usage.ResidentBytes(processId) - resident;
        That(managedGrowth < 256 << 10, $"The heap grew by {managedGrowth} bytes.");
        That(residentGrowth < 12 << 20, $"The process grew by {residentGrowth} bytes.");
        Console.WriteLine(
            $"In {cycles} cycles: {managedGrowth} bytes of heap, {residentGrowth} resident, "
            + $"{Usage.Threads - threads} threads, {Usage.Handles - handles} handles");
    }

    private static void DisposeOf(params IDisposable[] objects)
    {
        foreach (IDisposable each in objects)
            each.Dispose();
    }
}
