//! `new` and `ask`.

use std::{
    io::Write,
    path::{Path, PathBuf},
    sync::Arc,
};

use anyhow::{Context, Result, bail, ensure};
use clap::Args;
use tabwarden_author::{
    DocumentKind, Example, Examples, Goal, Inferred, Model, Question, Trials, Written, by_example, write,
};
use tabwarden_config::{Period, Rule, Settings};
use tabwarden_jobs::{
    Admission, Batch, Format, NewService, Output, RunSpec, check_writable, files_read_by, refuse_to_replace,
    replace_file, rows_of,
};
use tabwarden_protocol::Program;
use tabwarden_qa::Site;
use tabwarden_server::{MAIN, script_service};

use crate::{
    app::{self, AppRuntime, Role},
    cli::{Places, has_extension, key_and_value},
    command_line::{quoted, run_command},
    manage::open,
    process::{Exit, Interrupt},
    run::load_setup,
    terminal::{Terminal, print, say},
};

const MODEL: &str = "Model";

#[derive(Args, Default)]
pub struct ModelArguments {
    /// The model, at OPENAI_BASE_URL and with OPENAI_API_KEY
    #[arg(long, value_name = "NAME", env = "TABWARDEN_MODEL", help_heading = MODEL)]
    model: Option<String>,
    /// How long it may take over one reply [default: 5m]
    #[arg(long, value_name = "TIME", env = "TABWARDEN_MODEL_TIMEOUT", help_heading = MODEL)]
    model_timeout: Option<Period>,
}

impl ModelArguments {
    pub fn open(&self) -> Result<Arc<Model>> {
        let name = self.model.as_deref().context("this needs a model; name one with --model")?;
        Ok(Model::new(name, self.model_timeout.map(|timeout| timeout.0), say)?.into())
    }
}

#[derive(Args, Default)]
pub struct HealArguments {
    /// Have the model repair the script, once for each kind of failure. A repair is saved as a new version
    #[arg(long, help_heading = MODEL)]
    pub heal: bool,
    #[command(flatten)]
    model: ModelArguments,
}

impl HealArguments {
    pub fn healing_model(&self) -> Result<Option<Arc<Model>>> {
        self.heal.then(|| self.model.open()).transpose()
    }

    pub fn any_model(&self) -> Result<Option<Arc<Model>>> {
        (self.heal || self.model.model.is_some()).then(|| self.model.open()).transpose()
    }
}

#[derive(Args)]
struct Subject {
    /// The page. Its origin is allowed. With --connect, the default is the tab that you are looking at
    #[arg(long)]
    url: Option<String>,
    #[command(flatten)]
    model: ModelArguments,
    #[command(flatten)]
    settings: Settings,
}

#[derive(Args)]
pub struct NewArguments {
    /// What the script is to get, for a model to write it
    #[arg(required_unless_present_any = ["example", "pick"])]
    goal: Option<String>,
    /// A field of one record, as the page shows it. Repeat it for each field; a name that comes again starts another record
    #[arg(long, value_name = "NAME=VALUE", value_parser = key_and_value)]
    example: Vec<Example>,
    /// Click the values in a visible browser
    #[arg(long, conflicts_with = "example")]
    pick: bool,
    /// Read the first page of a list alone
    #[arg(long, conflicts_with = "goal")]
    one_page: bool,
    /// Save the script here [default: stdout]
    #[arg(short, long, value_name = "FILE.js")]
    output: Option<PathBuf>,
    /// Replace that file if it exists
    #[arg(long, requires = "output")]
    force: bool,
    /// Save it as a service for `serve`
    #[arg(long)]
    name: Option<String>,
    #[command(flatten)]
    subject: Subject,
}

#[derive(Args)]
pub struct AskArguments {
    /// What you want from the page
    goal: String,
    /// A spreadsheet (.xlsx, .csv), a document (.docx, .md, .html), or .json
    #[arg(short, long, value_name = "FILE")]
    output: PathBuf,
    /// Save the script too, to run it again without the model
    #[arg(long, value_name = "FILE.js")]
    script: Option<PathBuf>,
    /// Replace that script if it exists
    #[arg(long, requires = "script")]
    force: bool,
    #[command(flatten)]
    subject: Subject,
}

/// Starts the engine for `work`. `None` if it was interrupted.
pub fn with_admission<T>(
    batch: Batch,
    places: &Places,
    work: impl AsyncFnOnce(Admission) -> Result<T>,
) -> Result<Option<T>> {
    let (app, events) = AppRuntime::start(&batch.env.settings, places, Role::Plain)?;
    let (interrupt, masker) = (Interrupt::catch(), batch.env.message_masker.clone());
    let working = async { work(Admission::new(batch, app.executor.clone(), None, interrupt.token.clone())).await };
    let done = app.runtime.block_on(Terminal::telling(masker, events, &interrupt.token, working))?;
    (!interrupt.token.is_cancelled()).then_some(done).transpose()
}

impl Subject {
    fn check_output(&self, path: &Path, places: &Places) -> Result<()> {
        refuse_to_replace(path, files_read_by(&places.settings(self.settings.clone())?))?;
        Ok(check_writable(path)?)
    }

    fn check_script_file(&self, path: &Path, may_replace: bool, places: &Places) -> Result<()> {
        let name = path.display();
        ensure!(
            has_extension(path, &["js", "mjs", "ts", "mts"]),
            "{name} is to hold a script, so end its name with .js; `tabwarden run` then writes the rows with -o"
        );
        ensure!(may_replace || !path.exists(), "{name} exists; choose another name, or pass --force to replace it");
        self.check_output(path, places)
    }

    fn with_trials<T>(
        self,
        is_shown: bool,
        places: &Places,
        work: impl AsyncFnOnce(Trials) -> Result<T>,
    ) -> Result<Option<T>> {
        let mut settings = Settings { nats: None, ..places.settings(self.settings)? };
        let page = self.url.as_deref().map(Site::new).transpose()?.map(|site| site.url);
        ensure!(
            page.is_some() || settings.connect.is_some(),
            "give the page with --url, or use --connect for the tab that you are looking at"
        );
        settings.allow.extend(page.as_ref().and_then(Rule::origin_of));
        settings.headed = settings.headed.or(is_shown.then_some(true));
        let (secrets, setup, url) = (app::secrets(&settings)?, load_setup(&settings)?, page.map(String::from));
        let batch =
            Batch::prepare(RunSpec { setup, ..RunSpec::new(Program::script("script.js", ""), settings) }, secrets)?;
        with_admission(batch, places, async |admission| {
            work(Trials::on_page(admission, url.as_deref(), Arc::new(say))).await
        })
    }
}

fn save(path: &Path, content: &[u8]) -> Result<()> {
    let failed = |error| tabwarden_jobs::Error::Refused(format!("cannot write {}: {error}", path.display()));
    replace_file(path, None, |file| file.write_all(content).map_err(failed))?;
    say(&format!("Wrote {}", path.display()));
    Ok(())
}

async fn with_model(trials: &Trials, model: &Model, goal: &Goal<'_>) -> Result<Written> {
    let written = write(trials, model, goal).await;
    say(&model.usage());
    Ok(written?)
}

fn put(Question { field, row, known, choices }: &Question, was_picked: bool) -> String {
    let flag = |name: &str, value: &str| format!(" --example {}", quoted(&format!("{name}={value}")));
    let others: String = known.iter().map(|(name, value)| flag(name, value)).collect();
    let lines: String = choices.iter().map(|value| format!("\n {others}{}", flag(field, value))).collect();
    let doubt = match &choices[..] {
        [only] => format!("in row {row}, {field} would be {only:?}, which is of another kind. If that is right"),
        _ => format!(
            "the example fits several ways to read {field}, and they disagree in row {row}. For the one that is right"
        ),
    };
    let how =
        if was_picked { "give the values that you clicked as --example, and add" } else { "add this second example" };
    format!("nothing was saved: {doubt}, {how}:{lines}")
}

pub fn new(
    NewArguments { goal, example, pick, one_page, output, force, name, subject }: NewArguments,
    places: &Places,
) -> Result<Exit> {
    output.iter().try_for_each(|path| subject.check_script_file(path, force, places))?;
    name.as_deref().map(NewService::check_name).transpose()?;
    let model = goal.as_ref().map(|_| subject.model.open()).transpose()?;
    let making = async |mut trials: Trials| {
        if pick {
            say("In the browser, click each value of one record and name it. Then press Done.");
        }
        let (examples, mut inferred) = (Examples::of(&example), None);
        if pick || goal.is_none() {
            match by_example(&mut trials, &examples, !one_page && goal.is_none()).await? {
                Inferred::Written(written) => inferred = Some(*written),
                Inferred::Question(question) => bail!(put(&question, pick)),
            }
        }
        let examples = inferred.as_ref().map_or(&examples, |inferred| &inferred.examples);
        match goal.as_deref().zip(model) {
            Some((text, model)) => with_model(&trials, &model, &Goal { text, examples, is_prose: false }).await,
            None => inferred.context("give a goal, examples or --pick"),
        }
    };
    let Some(Written { script, one_job_script, url, rows, is_one_long_job, key, notes, .. }) =
        subject.with_trials(pick, places, making)?
    else {
        return Ok(Exit::Interrupted);
    };

    let key = key.map(|key| format!(" --key {}", quoted(&key))).unwrap_or_default();
    if output.is_none() && name.is_none() {
        say(&rows.preview());
        notes.iter().for_each(|note| say(note));
        if !key.is_empty() {
            say(&format!("Run it with{key}."));
        }
        print(script.trim_end());
        return Ok(Exit::Success);
    }
    print(&rows.preview());
    notes.iter().for_each(|note| say(note));
    if let Some(path) = output {
        save(&path, script.as_bytes())?;
        say(&format!("Run it with: {}{key}", run_command(&path, &url, is_one_long_job)));
    }
    if let Some(name) = name {
        let (store, script) = (open(places)?, one_job_script.unwrap_or(script));
        let owner = store.service_named(&name)?.map_or(MAIN.into(), |earlier| earlier.owner);
        let (definition, program) =
            (script_service(&name, &script, Some(&url), goal.as_deref()), Program::script("script.js", &script).into());
        let version =
            store.save_service(&NewService { name: name.clone(), owner, origin: "new".into(), definition, program })?;
        say(&format!("Saved version {version} of the service {name}, for `tabwarden serve`"));
    }
    Ok(Exit::Success)
}

pub fn ask(AskArguments { goal, output, script, force, subject }: AskArguments, places: &Places) -> Result<Exit> {
    let document = DocumentKind::of(&output);
    ensure!(
        document.is_some() || Format::of(&output).is_ok(),
        "cannot tell the format of {}; end its name with .xlsx, .csv, .json, .docx, .md or .html",
        output.display()
    );
    let table = document.is_none().then(|| Output::to(&output)).transpose()?;
    script.iter().try_for_each(|path| subject.check_script_file(path, force, places))?;
    subject.check_output(&output, places)?;
    let (model, asked) =
        (subject.model.open()?, Goal { text: &goal, examples: &Examples::default(), is_prose: document.is_some() });
    let Some(written) = subject.with_trials(false, places, async |trials| with_model(&trials, &model, &asked).await)?
    else {
        return Ok(Exit::Interrupted);
    };

    print(&written.rows.preview());
    written.notes.iter().for_each(|note| say(note));
    if let Some(path) = script {
        save(&path, written.script.as_bytes())?;
        say(&format!("Run it again with: {}", run_command(&path, &written.url, false)));
    }
    if let Some(kind) = document {
        save(&output, &kind.render(&goal, &written.url, &written.rows)?)?;
    } else if let Some(table) = table {
        table.write_rows(&Vec::from_iter(
            rows_of(written.result.as_deref()).into_iter().map(indexmap::IndexMap::<_, _>::from_iter),
        ))?;
        say(&format!("Wrote {}", output.display()));
    }
    Ok(Exit::Success)
}
