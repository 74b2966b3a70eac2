/* Gives each line of stdin a label, by the task's deadline. The model may be left out.
 *
 *     cc classify.c $(pkg-config --cflags --libs takt) -o classify
 *     echo "oil dripping from pump 7" | ./classify tasks/alarms-en.json model.gguf
 */
#include <stdio.h>
#include <takt.h>

static takt_status load(const char *task_path, const char *model_path, takt_task **task,
                        takt_error *error) {
    takt_runtime *runtime = NULL;
    takt_model *model = NULL;
    takt_status status = takt_runtime_create(NULL, &runtime, error);
    if (status == TAKT_OK)
        status = takt_task_load(runtime, task_path, NULL, task, error);
    if (status == TAKT_OK && model_path)
        status = takt_model_load(runtime, model_path, NULL, &model, error);
    if (status == TAKT_OK)
        status = takt_task_set_model(*task, model, error);
    /* The task keeps both alive. */
    takt_model_free(model);
    takt_runtime_free(runtime);
    return status;
}

static takt_status classify(takt_task *task, const char *line, takt_error *error) {
    const takt_text text = {line, strcspn(line, "\r\n")};
    takt_job *job = NULL;
    const takt_verdict *verdict = NULL;
    const takt_status status = takt_task_run(task, text, &job, &verdict, error);
    if (status == TAKT_OK)
        printf("%s\t%s\t%.2f\t%s\n", verdict->label ? verdict->label : "",
               takt_rung_name(verdict->rung), (double)verdict->confidence, verdict->why);
    takt_job_free(job);
    return status;
}

int main(int argc, char **argv) {
    if (argc < 2 || argc > 3) {
        fputs("usage: classify TASK [MODEL]\n", stderr);
        return 2;
    }
    takt_error error;
    takt_task *task = NULL;
    takt_status status = load(argv[1], argv[2], &task, &error);
    /* Longer than a task takes, so that too long a line is refused rather than split. */
    static char line[16384];
    while (status == TAKT_OK && fgets(line, sizeof line, stdin))
        status = classify(task, line, &error);
    takt_task_free(task);

    if (status != TAKT_OK) {
        fprintf(stderr, "classify: %s\n", error.message);
        return 1;
    }
    return 0;
}
