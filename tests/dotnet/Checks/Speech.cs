namespace Checks;

/// <summary>How transcriptions end. Reports.Transcripts has what they say.</summary>
public static class Speech
{
    public static async Task SilenceHasALengthAndNoText()
    {
        using TaktRuntime runtime = NewRuntime();
        using TaktModel model = runtime.Load(Hearing);
        That(model.Info is { TakesSpeech: true, TakesPictures: false });
        byte[] file = File.ReadAllBytes(Quiet);
        Transcript[] transcripts =
        [
            model.Transcribe(Recording.FromPath(Quiet)),
            model.Transcribe(Recording.FromBytes(file)),
            model.Transcribe(Recording.FromStream(new MemoryStream(file))),
            await model.TranscribeAsync(Recording.FromStream(new Upload(file))),
            await model.TranscribeAsync(Recording.FromSamples(new float[32_000], 8000, 2)),
        ];
        foreach (Transcript each in transcripts)
            Equal(("", null, TimeSpan.FromSeconds(2)), (each.Text, each.Language, each.Duration));
        Equal(0, model.StreamSegments(Recording.FromPath(Quiet)).Count());

        using TaktTranscription open =
            model.StartTranscription(Recording.FromPath(Quiet), new() { Language = "zh" });
        Equal(("zh", TimeSpan.Zero), (open.Language, open.Done));
        Throws<TaktBusyException>(() => model.Transcribe(Recording.FromPath(Quiet)));
        Equal((null, null, open.Duration), (open.Next(), await open.NextAsync(), open.Done));
        Equal("", model.Transcribe(Recording.FromPath(Quiet)).Text);
    }

    public static void EachRefusalHasItsClass()
    {
        using TaktRuntime runtime = NewRuntime();
        using TaktModel model = runtime.Load(Hearing, new ModelOptions { MediaBytes = 16 << 20 });
        using TaktModel toy = runtime.Load(Toy);
        var quiet = Recording.FromPath(Quiet);
        Throws<TaktUnsupportedException>(() => toy.Transcribe(quiet));
        Throws<TaktUnsupportedException>(() => model.Generate(Prompt.Text("a")));
        Throws<TaktUnsupportedException>(() => model.Transcribe(Recording.FromPath(Red)), "PNG");
        Throws<TaktFormatException>(() => model.Transcribe(Recording.FromBytes([])));
        Fails<TaktIOException>(model.TranscribeAsync(Recording.FromPath("录音.wav")), "录音.wav");
        Throws<TaktLimitException>(() => model.Transcribe(quiet, new() { MostSeconds = 1 }));
        Throws<TaktArgumentException>(() => model.Transcribe(quiet, new() { Language = "xx" }));
        Throws<TaktArgumentException>(() => model.Transcribe(Recording.FromSamples([0], 8000, 2)));
        Throws<ArgumentOutOfRangeException>(() => Recording.FromSamples([0], -1));
        var large = Recording.FromSamples(new float[4 << 20]);
        Throws<TaktBudgetException>(() => model.Transcribe(large));
        Equal("", model.Transcribe(quiet).Text);
    }

    public static void EveryWayToStopEndsAWaitAndFreesItsPlace()
    {
        using TaktRuntime runtime = NewSlowRuntime();
        using TaktModel model = runtime.Load(Hearing);
        using (var source = new CancellationTokenSource(100))
        {
            async Task Loop()
            {
                await foreach (Segment each in model.StreamSegmentsAsync(Buzz, null, source.Token))
                    That(false, each.Text);
            }

            Task loop = Loop();
            Equal(source.Token, Fails<OperationCanceledException>(loop).CancellationToken);
            That(loop.IsCanceled);
        }
        using (TaktTranscription cancelled = model.StartTranscription(Buzz))
        {
            Throws<TaktTimeoutException>(() => cancelled.Next(TimeSpan.Zero));
            Task read = cancelled.NextAsync();
            cancelled.Cancel();
            Fails<TaktCancelledException>(read);
        }

        TaktTranscription last = model.StartTranscription(Buzz);
        Task wait = last.ReadToEndAsync();
        Thread.Sleep(50);
        foreach (IDisposable each in new IDisposable[] { runtime, model, last, last })
            each.Dispose();
        Fails<ObjectDisposedException>(wait);
        Equal(null, runtime.WorkerProcessId);
    }
}
