namespace Checks;

/// <summary>Loading pictures, and putting them in prompts.</summary>
public static class Pictures
{
    public static async Task EverySourceGivesTheSamePicture()
    {
        using TaktRuntime runtime = NewRuntime();
        using TaktModel model = runtime.Load(Seeing);
        That(model.Info is { TakesPictures: true, TakesSpeech: false, HasDraftHead: false });
        byte[] file = File.ReadAllBytes(Red);
        using var withPreamble = new MemoryStream([1, 2, 3, .. file]) { Position = 3 };
        TaktPicture[] pictures =
        [
            model.LoadPicture(Red),
            model.LoadPicture(file),
            model.LoadPicture(withPreamble),
            await model.LoadPictureAsync(Red),
            await model.LoadPictureAsync(file),
            await model.LoadPictureAsync(new Upload(file)),
        ];
        That(withPreamble.CanRead);
        ulong red = pictures.Select(each => HashOfAnswer(model, About(each))).Distinct().Single();
        That(red != HashOfAnswer(model, About(model.LoadPicture(Blue))));

        TaktPicture low = model.LoadPicture(Red, PictureDetail.Low);
        Equal((96, 64, 5, 1), (low.Width, low.Height, pictures[0].Tiles, low.Tiles));
        int words = model.Tokenizer.Tokenize(About(low)).Length - 1;
        Equal(words + low.Tokens, model.Generate(About(low), Sampled(1)).Result.PromptTokens);
    }

    public static void PartsKeepTheirPlacesAndTheirText()
    {
        const string Awkward = "\"}]} \\u0041 \\ \n\t\0 温度 🔧";
        using TaktRuntime runtime = NewRuntime();
        using TaktModel model = runtime.Load(Seeing);
        using TaktPicture red = model.LoadPicture(Red);
        using TaktPicture blue = model.LoadPicture(Blue);
        Chat Conversation(TaktPicture first, TaktPicture second) => new(
            ChatMessage.User(Awkward, first, "a"),
            ChatMessage.Assistant("b"),
            new ChatMessage("user", [second, "c"]));

        string text = model.Tokenizer.Render(Conversation(red, blue));
        That(text.Contains($"user\n{Awkward}<image>a<|end|>") && text.Contains("\n<image>c"), text);
        RequestOptions options = Sampled(8);
        options.Pictures = [red, blue];
        Answer fromText = model.Generate(Prompt.Text(text, TokenizeFlags.ControlTokens), options);
        Equal(fromText.Result.LogitsHash, HashOfAnswer(model, Conversation(red, blue)));
        That(fromText.Result.LogitsHash != HashOfAnswer(model, Conversation(blue, red)));

        int TokensWith(string words) =>
            model.Generate(Chat.Ask(red, words), Sampled(1)).Result.PromptTokens;
        Equal(TokensWith("<photo>"), TokensWith("<image>"));
        Equal(HashOfAnswer(model, Chat.Ask("ab")), HashOfAnswer(model, Chat.Ask("a", "b")));
    }

    public static void EachRefusalHasItsClass()
    {
        using TaktRuntime runtime = NewRuntime();
        using TaktModel model = runtime.Load(Seeing);
        using TaktModel toy = runtime.Load(Toy);
        byte[] file = File.ReadAllBytes(Red);
        Throws<TaktUnsupportedException>(() => toy.LoadPicture(file));
        Throws<TaktFormatException>(() => model.LoadPicture(file.Take(60).ToArray()));
        Throws<TaktFormatException>(() => model.LoadPicture(Array.Empty<byte>()));
        Throws<TaktArgumentException>(() => model.LoadPicture(file, (PictureDetail)2));
        Fails<TaktIOException>(model.LoadPictureAsync(Path.Combine(Scratch, "照片.png")), "照片.png");
        using (FileStream huge = File.Create(Path.Combine(Scratch, "huge.png")))
        {
            huge.SetLength((256 << 20) + 1);
            Throws<TaktLimitException>(() => model.LoadPicture(huge), "256 MiB");
        }
        Fails<OperationCanceledException>(
            model.LoadPictureAsync(file, cancellationToken: new CancellationToken(true)));

        using TaktPicture red = model.LoadPicture(file);
        using TaktRuntime otherRuntime = NewRuntime();
        using TaktModel stranger = otherRuntime.Load(Seeing);
        Throws<TaktArgumentException>(() => stranger.Submit(About(red)), "this model");
        Throws<TaktUnsupportedException>(() => toy.Submit(About(red)));
        Throws<ArgumentException>(() => model.Submit(About(red), new() { Pictures = [red] }));
        Throws<ArgumentException>(() => model.Submit(Chat.Ask(red, "\ud800")), "surrogate");
        Throws<ArgumentException>(() => model.Pin(About(red)), "pinned");
    }

    public static void APictureGoesBeforeOrAfterAllElse()
    {
        TaktRuntime runtime = NewRuntime();
        TaktModel model = runtime.Load(Seeing);
        TaktPicture early = model.LoadPicture(Red);
        TaktPicture late = model.LoadPicture(Red);
        TaktRequest request = model.Submit(About(early), Sampled(8));
        early.Dispose();
        early.Dispose();
        Equal(request.ReadToEnd().Result.LogitsHash, HashOfAnswer(model, About(late)));
        Throws<ObjectDisposedException>(() => model.Submit(About(early)), "picture");

        model.Dispose();
        runtime.Dispose();
        Throws<ObjectDisposedException>(() => model.LoadPicture(Red));
        late.Dispose();
        Equal(null, runtime.WorkerProcessId);
    }

    public static void DroppedPicturesGiveTheirRoomBack()
    {
        using TaktRuntime runtime = NewRuntime();
        using TaktModel model = runtime.Load(Seeing, new ModelOptions { MediaBytes = 2 << 20 });
        Equal(2 << 20, model.Info.Plan.MediaBytes);
        int Fill()
        {
            List<TaktPicture> held = [];
            Throws<TaktBusyException>(() =>
                held.AddRange(Enumerable.Range(0, 1000).Select(_ => model.LoadPicture(Red))));
            return held.Count;
        }

        int most = OnThread(Fill).Result;
        That(most > 1);
        Eventually(() =>
        {
            CollectEverything();
            Thread.Sleep(50);
            return OnThread(Fill).Result == most;
        });
    }

    internal static Chat About(TaktPicture picture) => Chat.Ask(picture, "What is it?");
}
