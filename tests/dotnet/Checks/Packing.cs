namespace Checks;

/// <summary>The cache of packed models, and progress while it is written.</summary>
public static class Packing
{
    public static void ModelAndCacheMayHaveAnyName()
    {
        string folder = CopyOfToy(Path.Combine("模型 测试", "é"));
        string cache = Path.Combine(folder, "缓存");
        using TaktRuntime runtime = NewRuntime(new RuntimeOptions { CacheFolder = cache });
        using TaktModel first = runtime.Load(folder);
        using TaktModel second = runtime.Load(folder);
        Equal((CacheUse.Written, CacheUse.Mapped), (first.Info.CacheUse, second.Info.CacheUse));
        Equal(Directory.GetFiles(cache).Single(), Path.GetFullPath(second.Info.CacheNote));

        using TaktModel usual = LoadToy();
        Equal(HashOfAnswer(usual), HashOfAnswer(second));
    }

    public static void ARelativePathFollowsTheCurrentFolder()
    {
        using TaktRuntime runtime = NewRuntime();
        string before = Environment.CurrentDirectory;
        Environment.CurrentDirectory = Models;
        Equal(runtime.Plan(Toy).TotalBytes, runtime.Plan("toy").TotalBytes);
        Environment.CurrentDirectory = before;
    }

    public static void ProgressComesOnTheLoadingThread()
    {
        using TaktRuntime runtime = NewRuntime(new RuntimeOptions { CacheFolder = "" });
        Thread loading = Thread.CurrentThread;
        List<PackProgress> reports = [];
        var listener = new Listener(report =>
        {
            Equal(loading, Thread.CurrentThread);
            CollectEverything();
            reports.Add(report);
        });
        using TaktModel model = runtime.Load(Toy, new ModelOptions { Progress = listener });
        That(reports.Last().TotalBytes > 0);
        Equal(reports.Last().TotalBytes, reports.Last().DoneBytes);
    }

    public static void QuantizingKeepsTheFilesOfItsSource()
    {
        string folder = CopyOfToy("source");
        using TaktRuntime runtime = NewRuntime();
        foreach (string file in Directory.GetFiles(folder))
            Throws<TaktArgumentException>(() => runtime.Quantize(folder, file), "being read");
    }

    public static void ATokenOrAnExceptionStopsTheWork()
    {
        using TaktRuntime runtime = NewRuntime(new RuntimeOptions { CacheFolder = "" });
        var throwing =
            new ModelOptions { Progress = new Listener(_ => throw new TimeoutException()) };
        Throws<TimeoutException>(() => runtime.Load(Toy, throwing));

        using var source = new CancellationTokenSource();
        string output = Path.Combine(Scratch, "toy.gguf");
        var cancelling = new Listener(_ => source.Cancel());
        var stopped = Throws<OperationCanceledException>(
            () => runtime.Quantize(Toy, output, "q4_0", cancelling, source.Token));
        That(stopped.InnerException is TaktCancelledException);
        Equal(0, Directory.GetFiles(Scratch).Length);

        runtime.Quantize(Toy, output);
        using TaktModel model = runtime.Load(output);
        Equal("q8_0", model.Info.Weights);
    }
}
