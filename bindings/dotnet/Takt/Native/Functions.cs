using System.Runtime.InteropServices;

namespace Takt.Native;

/// <summary>
/// The functions of takt.h. Each has an import, and a <see cref="Function"/> by which a
/// <see cref="Call"/> reaches it in this process or in a worker.
/// </summary>
internal static partial class Functions
{
    internal const string Library = "takt";

    [LibraryImport(Library)]
    private static partial IntPtr takt_version();
    public static readonly Function Version = new(
        nameof(takt_version), _ => takt_version());

    [LibraryImport(Library)]
    private static partial IntPtr takt_status_text(uint status);
    public static readonly Function StatusText = new(
        nameof(takt_status_text), a => takt_status_text(a[0]));

    [LibraryImport(Library)]
    private static partial void takt_runtime_options_init(IntPtr options, nuint structSize);
    public static readonly Function RuntimeOptionsInit = new(
        nameof(takt_runtime_options_init), a => takt_runtime_options_init(a[0], a[1]));

    [LibraryImport(Library)]
    private static partial uint takt_runtime_create(IntPtr options, IntPtr result, IntPtr error);
    public static readonly Function RuntimeCreate = new(
        nameof(takt_runtime_create), a => takt_runtime_create(a[0], a[1], a[2]));

    [LibraryImport(Library)]
    private static partial void takt_runtime_free(IntPtr runtime);
    public static readonly Function RuntimeFree = new(
        nameof(takt_runtime_free), a => takt_runtime_free(a[0]));

    [LibraryImport(Library)]
    private static partial IntPtr takt_runtime_get_info(IntPtr runtime);
    public static readonly Function RuntimeGetInfo = new(
        nameof(takt_runtime_get_info), a => takt_runtime_get_info(a[0]));

    [LibraryImport(Library)]
    private static partial byte takt_runtime_wait(IntPtr runtime, IntPtr seen, uint timeoutMs);
    public static readonly Function RuntimeWait = new(
        nameof(takt_runtime_wait), a => takt_runtime_wait(a[0], a[1], a[2]));

    [LibraryImport(Library)]
    private static partial void takt_runtime_wake(IntPtr runtime);
    public static readonly Function RuntimeWake = new(
        nameof(takt_runtime_wake), a => takt_runtime_wake(a[0]));

    [LibraryImport(Library)]
    private static partial uint takt_runtime_stalled_ms(IntPtr runtime);
    public static readonly Function RuntimeStalledMs = new(
        nameof(takt_runtime_stalled_ms), a => takt_runtime_stalled_ms(a[0]));

    [LibraryImport(Library)]
    private static partial void takt_gpu_info_init(IntPtr info, nuint structSize);
    public static readonly Function GpuInfoInit = new(
        nameof(takt_gpu_info_init), a => takt_gpu_info_init(a[0], a[1]));

    [LibraryImport(Library)]
    private static partial uint takt_gpu_describe(uint index, IntPtr info, IntPtr error);
    public static readonly Function GpuDescribe = new(
        nameof(takt_gpu_describe), a => takt_gpu_describe(a[0], a[1], a[2]));

    [LibraryImport(Library)]
    private static partial uint takt_runtime_device_status(IntPtr runtime, IntPtr error);
    public static readonly Function RuntimeDeviceStatus = new(
        nameof(takt_runtime_device_status), a => takt_runtime_device_status(a[0], a[1]));

    [LibraryImport(Library)]
    private static partial void takt_model_options_init(IntPtr options, nuint structSize);
    public static readonly Function ModelOptionsInit = new(
        nameof(takt_model_options_init), a => takt_model_options_init(a[0], a[1]));

    [LibraryImport(Library)]
    private static partial void takt_plan_init(IntPtr plan, nuint structSize);
    public static readonly Function PlanInit = new(
        nameof(takt_plan_init), a => takt_plan_init(a[0], a[1]));

    [LibraryImport(Library)]
    private static partial uint takt_model_plan(
        IntPtr runtime, IntPtr path, IntPtr options, IntPtr plan, IntPtr error);
    public static readonly Function ModelPlan = new(
        nameof(takt_model_plan), a => takt_model_plan(a[0], a[1], a[2], a[3], a[4]));

    [LibraryImport(Library)]
    private static partial uint takt_model_load(
        IntPtr runtime, IntPtr path, IntPtr options, IntPtr result, IntPtr error);
    public static readonly Function ModelLoad = new(
        nameof(takt_model_load), a => takt_model_load(a[0], a[1], a[2], a[3], a[4]));

    [LibraryImport(Library)]
    private static partial void takt_model_free(IntPtr model);
    public static readonly Function ModelFree = new(
        nameof(takt_model_free), a => takt_model_free(a[0]));

    [LibraryImport(Library)]
    private static partial IntPtr takt_model_get_info(IntPtr model);
    public static readonly Function ModelGetInfo = new(
        nameof(takt_model_get_info), a => takt_model_get_info(a[0]));

    [LibraryImport(Library)]
    private static partial void takt_stats_init(IntPtr stats, nuint structSize);
    public static readonly Function StatsInit = new(
        nameof(takt_stats_init), a => takt_stats_init(a[0], a[1]));

    [LibraryImport(Library)]
    private static partial uint takt_model_get_stats(IntPtr model, IntPtr stats, IntPtr error);
    public static readonly Function ModelGetStats = new(
        nameof(takt_model_get_stats), a => takt_model_get_stats(a[0], a[1], a[2]));

    [LibraryImport(Library)]
    private static partial uint takt_model_save_prefixes(
        IntPtr model, IntPtr path, ulong mostBytes, IntPtr error);
    public static readonly Function ModelSavePrefixes = new(
        nameof(takt_model_save_prefixes), a => takt_model_save_prefixes(a[0], a[1], a[2], a[3]));

    [LibraryImport(Library)]
    private static partial uint takt_model_restore_prefixes(
        IntPtr model, IntPtr path, IntPtr restoredTokens, IntPtr error);
    public static readonly Function ModelRestorePrefixes = new(
        nameof(takt_model_restore_prefixes),
        a => takt_model_restore_prefixes(a[0], a[1], a[2], a[3]));

    [LibraryImport(Library)]
    private static partial void takt_rates_init(IntPtr rates, nuint structSize);
    public static readonly Function RatesInit = new(
        nameof(takt_rates_init), a => takt_rates_init(a[0], a[1]));

    [LibraryImport(Library)]
    private static partial uint takt_model_measure_rates(IntPtr model, IntPtr rates, IntPtr error);
    public static readonly Function ModelMeasureRates = new(
        nameof(takt_model_measure_rates), a => takt_model_measure_rates(a[0], a[1], a[2]));

    [LibraryImport(Library)]
    private static partial void takt_quantize_options_init(IntPtr options, nuint structSize);
    public static readonly Function QuantizeOptionsInit = new(
        nameof(takt_quantize_options_init), a => takt_quantize_options_init(a[0], a[1]));

    [LibraryImport(Library)]
    private static partial uint takt_quantize(
        IntPtr runtime, IntPtr path, IntPtr outPath, IntPtr options, IntPtr error);
    public static readonly Function Quantize = new(
        nameof(takt_quantize), a => takt_quantize(a[0], a[1], a[2], a[3], a[4]));

    [LibraryImport(Library)]
    private static partial IntPtr takt_isa_name(uint index);
    public static readonly Function IsaName = new(
        nameof(takt_isa_name), a => takt_isa_name(a[0]));

    [LibraryImport(Library)]
    private static partial uint takt_runtime_check(IntPtr runtime, IntPtr error);
    public static readonly Function RuntimeCheck = new(
        nameof(takt_runtime_check), a => takt_runtime_check(a[0], a[1]));

    [LibraryImport(Library)]
    private static partial void takt_checkup_init(IntPtr checkup, nuint structSize);
    public static readonly Function CheckupInit = new(
        nameof(takt_checkup_init), a => takt_checkup_init(a[0], a[1]));

    [LibraryImport(Library)]
    private static partial uint takt_model_check(IntPtr model, IntPtr checkup, IntPtr error);
    public static readonly Function ModelCheck = new(
        nameof(takt_model_check), a => takt_model_check(a[0], a[1], a[2]));

    [LibraryImport(Library)]
    private static partial uint takt_tokenizer_load(
        IntPtr runtime, IntPtr path, IntPtr result, IntPtr error);
    public static readonly Function TokenizerLoad = new(
        nameof(takt_tokenizer_load), a => takt_tokenizer_load(a[0], a[1], a[2], a[3]));

    [LibraryImport(Library)]
    private static partial void takt_tokenizer_free(IntPtr tokenizer);
    public static readonly Function TokenizerFree = new(
        nameof(takt_tokenizer_free), a => takt_tokenizer_free(a[0]));

    [LibraryImport(Library)]
    private static partial IntPtr takt_model_tokenizer(IntPtr model);
    public static readonly Function ModelTokenizer = new(
        nameof(takt_model_tokenizer), a => takt_model_tokenizer(a[0]));

    [LibraryImport(Library)]
    private static partial uint takt_tokenize(
        IntPtr tokenizer, takt_text text, uint flags, IntPtr tokens, nuint capacity, IntPtr count,
        IntPtr error);
    public static readonly Function Tokenize = new(
        nameof(takt_tokenize), a => takt_tokenize(a[0], a[1], a[2], a[3], a[4], a[5], a[6]));

    [LibraryImport(Library)]
    private static partial void takt_chat_init(IntPtr chat, nuint structSize);
    public static readonly Function ChatInit = new(
        nameof(takt_chat_init), a => takt_chat_init(a[0], a[1]));

    [LibraryImport(Library)]
    private static partial uint takt_chat_render(
        IntPtr tokenizer, IntPtr chat, IntPtr text, nuint capacity, IntPtr size, IntPtr error);
    public static readonly Function ChatRender = new(
        nameof(takt_chat_render), a => takt_chat_render(a[0], a[1], a[2], a[3], a[4], a[5]));

    [LibraryImport(Library)]
    private static partial uint takt_chat_tokenize(
        IntPtr tokenizer, IntPtr chat, IntPtr tokens, nuint capacity, IntPtr count, IntPtr error);
    public static readonly Function ChatTokenize = new(
        nameof(takt_chat_tokenize), a => takt_chat_tokenize(a[0], a[1], a[2], a[3], a[4], a[5]));

    [LibraryImport(Library)]
    private static partial takt_text takt_token_text(IntPtr tokenizer, int token);
    public static readonly Function TokenText = new(
        nameof(takt_token_text), a => takt_token_text(a[0], a[1]));

    [LibraryImport(Library)]
    private static partial uint takt_picture_load(
        IntPtr model, takt_text file, uint detail, IntPtr result, IntPtr error);
    public static readonly Function PictureLoad = new(
        nameof(takt_picture_load), a => takt_picture_load(a[0], a[1], a[2], a[3], a[4]));

    [LibraryImport(Library)]
    private static partial void takt_picture_free(IntPtr picture);
    public static readonly Function PictureFree = new(
        nameof(takt_picture_free), a => takt_picture_free(a[0]));

    [LibraryImport(Library)]
    private static partial IntPtr takt_picture_get_info(IntPtr picture);
    public static readonly Function PictureGetInfo = new(
        nameof(takt_picture_get_info), a => takt_picture_get_info(a[0]));

    [LibraryImport(Library)]
    private static partial uint takt_model_prepare_format(
        IntPtr model, uint format, takt_text source, IntPtr error);
    public static readonly Function ModelPrepareFormat = new(
        nameof(takt_model_prepare_format), a => takt_model_prepare_format(a[0], a[1], a[2], a[3]));

    [LibraryImport(Library)]
    private static partial void takt_request_options_init(
        IntPtr options, nuint structSize, IntPtr model);
    public static readonly Function RequestOptionsInit = new(
        nameof(takt_request_options_init), a => takt_request_options_init(a[0], a[1], a[2]));

    [LibraryImport(Library)]
    private static partial uint takt_request_submit(
        IntPtr model, IntPtr options, IntPtr result, IntPtr error);
    public static readonly Function RequestSubmit = new(
        nameof(takt_request_submit), a => takt_request_submit(a[0], a[1], a[2], a[3]));

    [LibraryImport(Library)]
    private static partial uint takt_request_next(
        IntPtr request, uint timeoutMs, IntPtr result, IntPtr error);
    public static readonly Function RequestNext = new(
        nameof(takt_request_next), a => takt_request_next(a[0], a[1], a[2], a[3]));

    [LibraryImport(Library)]
    private static partial void takt_request_cancel(IntPtr request);
    public static readonly Function RequestCancel = new(
        nameof(takt_request_cancel), a => takt_request_cancel(a[0]));

    [LibraryImport(Library)]
    private static partial void takt_request_free(IntPtr request);
    public static readonly Function RequestFree = new(
        nameof(takt_request_free), a => takt_request_free(a[0]));

    [LibraryImport(Library)]
    private static partial void takt_transcription_options_init(IntPtr options, nuint structSize);
    public static readonly Function TranscriptionOptionsInit = new(
        nameof(takt_transcription_options_init), a => takt_transcription_options_init(a[0], a[1]));

    [LibraryImport(Library)]
    private static partial uint takt_transcription_start(
        IntPtr model, IntPtr options, IntPtr result, IntPtr error);
    public static readonly Function TranscriptionStart = new(
        nameof(takt_transcription_start), a => takt_transcription_start(a[0], a[1], a[2], a[3]));

    [LibraryImport(Library)]
    private static partial uint takt_transcription_next(
        IntPtr transcription, uint timeoutMs, IntPtr segment, IntPtr error);
    public static readonly Function TranscriptionNext = new(
        nameof(takt_transcription_next), a => takt_transcription_next(a[0], a[1], a[2], a[3]));

    [LibraryImport(Library)]
    private static partial IntPtr takt_transcription_get_info(IntPtr transcription);
    public static readonly Function TranscriptionGetInfo = new(
        nameof(takt_transcription_get_info), a => takt_transcription_get_info(a[0]));

    [LibraryImport(Library)]
    private static partial void takt_transcription_cancel(IntPtr transcription);
    public static readonly Function TranscriptionCancel = new(
        nameof(takt_transcription_cancel), a => takt_transcription_cancel(a[0]));

    [LibraryImport(Library)]
    private static partial void takt_transcription_free(IntPtr transcription);
    public static readonly Function TranscriptionFree = new(
        nameof(takt_transcription_free), a => takt_transcription_free(a[0]));

    [LibraryImport(Library)]
    private static partial void takt_encoder_options_init(IntPtr options, nuint structSize);
    public static readonly Function EncoderOptionsInit = new(
        nameof(takt_encoder_options_init), a => takt_encoder_options_init(a[0], a[1]));

    [LibraryImport(Library)]
    private static partial uint takt_encoder_load(
        IntPtr runtime, IntPtr path, IntPtr options, IntPtr result, IntPtr error);
    public static readonly Function EncoderLoad = new(
        nameof(takt_encoder_load), a => takt_encoder_load(a[0], a[1], a[2], a[3], a[4]));

    [LibraryImport(Library)]
    private static partial void takt_encoder_free(IntPtr encoder);
    public static readonly Function EncoderFree = new(
        nameof(takt_encoder_free), a => takt_encoder_free(a[0]));

    [LibraryImport(Library)]
    private static partial uint takt_onnxruntime_version(
        IntPtr library, IntPtr version, IntPtr error);
    public static readonly Function OnnxruntimeVersion = new(
        nameof(takt_onnxruntime_version), a => takt_onnxruntime_version(a[0], a[1], a[2]));

    [LibraryImport(Library)]
    private static partial IntPtr takt_encoder_get_info(IntPtr encoder);
    public static readonly Function EncoderGetInfo = new(
        nameof(takt_encoder_get_info), a => takt_encoder_get_info(a[0]));

    [LibraryImport(Library)]
    private static partial uint takt_encoder_run(
        IntPtr encoder, takt_text text, IntPtr values, nuint capacity, IntPtr tokenCount,
        IntPtr error);
    public static readonly Function EncoderRun = new(
        nameof(takt_encoder_run), a => takt_encoder_run(a[0], a[1], a[2], a[3], a[4], a[5]));

    [LibraryImport(Library)]
    private static partial IntPtr takt_rung_name(uint rung);
    public static readonly Function RungName = new(
        nameof(takt_rung_name), a => takt_rung_name(a[0]));

    [LibraryImport(Library)]
    private static partial void takt_task_options_init(IntPtr options, nuint structSize);
    public static readonly Function TaskOptionsInit = new(
        nameof(takt_task_options_init), a => takt_task_options_init(a[0], a[1]));

    [LibraryImport(Library)]
    private static partial uint takt_task_load(
        IntPtr runtime, IntPtr path, IntPtr options, IntPtr result, IntPtr error);
    public static readonly Function TaskLoad = new(
        nameof(takt_task_load), a => takt_task_load(a[0], a[1], a[2], a[3], a[4]));

    [LibraryImport(Library)]
    private static partial void takt_task_free(IntPtr task);
    public static readonly Function TaskFree = new(
        nameof(takt_task_free), a => takt_task_free(a[0]));

    [LibraryImport(Library)]
    private static partial uint takt_task_set_model(IntPtr task, IntPtr model, IntPtr error);
    public static readonly Function TaskSetModel = new(
        nameof(takt_task_set_model), a => takt_task_set_model(a[0], a[1], a[2]));

    [LibraryImport(Library)]
    private static partial IntPtr takt_task_get_info(IntPtr task);
    public static readonly Function TaskGetInfo = new(
        nameof(takt_task_get_info), a => takt_task_get_info(a[0]));

    [LibraryImport(Library)]
    private static partial void takt_task_stats_init(IntPtr stats, nuint structSize);
    public static readonly Function TaskStatsInit = new(
        nameof(takt_task_stats_init), a => takt_task_stats_init(a[0], a[1]));

    [LibraryImport(Library)]
    private static partial uint takt_task_get_stats(IntPtr task, IntPtr stats, IntPtr error);
    public static readonly Function TaskGetStats = new(
        nameof(takt_task_get_stats), a => takt_task_get_stats(a[0], a[1], a[2]));

    [LibraryImport(Library)]
    private static partial void takt_job_options_init(
        IntPtr options, nuint structSize, IntPtr task);
    public static readonly Function JobOptionsInit = new(
        nameof(takt_job_options_init), a => takt_job_options_init(a[0], a[1], a[2]));

    [LibraryImport(Library)]
    private static partial uint takt_job_submit(
        IntPtr task, IntPtr options, IntPtr result, IntPtr error);
    public static readonly Function JobSubmit = new(
        nameof(takt_job_submit), a => takt_job_submit(a[0], a[1], a[2], a[3]));

    [LibraryImport(Library)]
    private static partial uint takt_job_wait(
        IntPtr job, uint timeoutMs, IntPtr verdict, IntPtr error);
    public static readonly Function JobWait = new(
        nameof(takt_job_wait), a => takt_job_wait(a[0], a[1], a[2], a[3]));

    [LibraryImport(Library)]
    private static partial uint takt_task_run(
        IntPtr task, takt_text text, IntPtr job, IntPtr verdict, IntPtr error);
    public static readonly Function TaskRun = new(
        nameof(takt_task_run), a => takt_task_run(a[0], a[1], a[2], a[3], a[4]));

    [LibraryImport(Library)]
    private static partial uint takt_job_offer(
        IntPtr job, takt_text answer, float confidence, IntPtr note, IntPtr error);
    public static readonly Function JobOffer = new(
        nameof(takt_job_offer), a => takt_job_offer(a[0], a[1], a[2], a[3], a[4]));

    [LibraryImport(Library)]
    private static partial void takt_job_free(IntPtr job);
    public static readonly Function JobFree = new(
        nameof(takt_job_free), a => takt_job_free(a[0]));
}
