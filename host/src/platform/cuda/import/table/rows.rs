//! Finds the cells of `nvidia-smi`'s tables. Their widths change between releases, so it goes by
//! the bars between them.

/// A GPU instance's number, and that of a compute instance in it.
pub type InstanceIds = (u32, u32);

/// The words that follow a GPU's name: its persistence mode or, on Windows, its driver model.
const MODES: &[&str] = &["On", "Off", "N/A", "ERR!", "TCC", "WDDM", "MCDM"];

#[derive(Default)]
pub struct Tables<'a> {
    pub driver_version: Option<&'a str>,
    pub cuda_version: Option<&'a str>,
    pub gpus: Vec<Gpu<'a>>,
    /// Whether the heading says that each GPU has a third row, for its MIG mode.
    pub has_mig_rows: bool,
    says_no_instances: bool,
    instances: Vec<Instance<'a>>,
    /// The compute processes. `None` if they are not listed.
    processes: Option<Vec<Process>>,
    /// Whether more output of the same kind follows.
    pub is_repeated: bool,
}

#[derive(Default)]
pub struct Gpu<'a> {
    pub line: usize,
    pub number: u32,
    pub name: &'a str,
    pub address: &'a str,
    pub ecc_errors: &'a str,
    pub memory: Option<&'a str>,
    pub compute_mode: &'a str,
    pub mig_mode: Option<&'a str>,
}

pub struct Instance<'a> {
    gpu: u32,
    pub ids: InstanceIds,
    pub memory: &'a str,
    pub units: &'a str,
}

struct Process {
    gpu: u32,
    ids: Option<InstanceIds>,
}

impl<'a> Tables<'a> {
    pub fn read(text: &'a str) -> Self {
        let mut tables = Self::default();
        // A log may put bars of its own before each line, as `docker compose` does.
        let title = text.lines().find_map(|line| line.split_once("| NVIDIA-SMI"));
        let bars_of_log = title.map_or(0, |(prefix, _)| prefix.matches('|').count());
        for (line, content) in (1..).zip(text.lines()) {
            let cells = cells(content, bars_of_log);
            if tables.is_start_of_another(&cells) {
                tables.is_repeated = true;
                break;
            }
            match cells.as_slice() {
                [title] if title.starts_with("NVIDIA-SMI") => tables.read_title(title),
                [row] if row.starts_with("No MIG devices") => tables.says_no_instances = true,
                [_, _, "MIG M."] => tables.has_mig_rows = true,
                [title] if title.starts_with("Processes:") => tables.processes = Some(Vec::new()),
                [first, ..] if tables.processes.is_some() => tables.read_process(first),
                &[ids, memory, units, _] => tables.read_instance(ids, memory, units),
                &[left, middle, right] => tables.read_gpu_row(line, left, middle, right),
                _ => {}
            }
        }
        tables
    }

    /// A title, or the row of a GPU that is listed already.
    fn is_start_of_another(&self, cells: &[&str]) -> bool {
        match cells {
            [title] => title.starts_with("NVIDIA-SMI") && !self.gpus.is_empty(),
            [_, middle, _] => {
                let address = middle.split_whitespace().next().filter(|word| word.contains(':'));
                self.gpus.iter().any(|gpu| Some(gpu.address) == address)
            }
            _ => false,
        }
    }

    /// Whether a GPU in MIG mode that has no instance here really has none. If not, the list of
    /// instances was left out or cut short.
    pub fn lists_every_instance(&self) -> bool {
        self.says_no_instances || (!self.instances.is_empty() && self.processes.is_some())
    }

    pub fn instances_of(&self, gpu: &Gpu<'_>) -> impl Iterator<Item = &Instance<'a>> {
        let number = gpu.number;
        self.instances.iter().filter(move |instance| instance.gpu == number)
    }

    /// Those of a GPU, or of one of its instances.
    pub fn process_count(&self, gpu: u32, instance: Option<InstanceIds>) -> Option<i64> {
        let may_be_there = |process: &&Process| {
            process.gpu == gpu && process.ids.zip(instance).is_none_or(|(own, other)| own == other)
        };
        Some(self.processes.as_ref()?.iter().filter(may_be_there).count() as i64)
    }

    fn read_title(&mut self, title: &'a str) {
        let after = |labels: [&str; 2]| {
            let rest = labels.iter().find_map(|label| title.split_once(label))?.1;
            rest.split_whitespace().next()
        };
        self.driver_version = after(["Driver Version:", "KMD Version:"]);
        self.cuda_version = after(["CUDA Version:", "CUDA UMD Version:"]);
    }

    /// A GPU has two or three rows. Only the first starts with a number.
    fn read_gpu_row(&mut self, line: usize, left: &'a str, middle: &'a str, right: &'a str) {
        if let Some((number, rest)) = left.split_once(' ')
            && let Ok(number) = number.parse()
        {
            let name = match rest.rsplit_once(' ') {
                Some((name, mode)) if MODES.contains(&mode) => name,
                _ => rest,
            };
            let address = middle.split_whitespace().next().unwrap_or_default();
            self.gpus.push(Gpu {
                line,
                number,
                name,
                address,
                ecc_errors: right,
                ..Gpu::default()
            });
        } else if let Some(gpu) = self.gpus.last_mut() {
            if gpu.memory.is_some() {
                gpu.mig_mode.get_or_insert(right);
            } else {
                gpu.memory = Some(middle);
                gpu.compute_mode = compute_mode(right);
            }
        }
    }

    fn read_instance(&mut self, ids: &str, memory: &'a str, units: &'a str) {
        let numbers: Option<Vec<u32>> = ids.split_whitespace().map(|it| it.parse().ok()).collect();
        let Some(&[gpu, gpu_instance, compute_instance, _]) = numbers.as_deref() else { return };
        // The compute instances of one GPU instance share a cell for its memory.
        let memory = match self.instances.last() {
            Some(sibling) if memory.is_empty() => sibling.memory,
            _ => memory,
        };
        let units = units.split_whitespace().next().unwrap_or_default();
        self.instances.push(Instance { gpu, ids: (gpu_instance, compute_instance), memory, units });
    }

    /// A row is `GPU GI CI PID TYPE …`, and before driver 450 `GPU PID TYPE …`.
    fn read_process(&mut self, row: &str) {
        let words: Vec<&str> = row.split_whitespace().collect();
        let Some(Ok(gpu)) = words.first().map(|word| word.parse()) else { return };
        let (ids, kind) = match words.as_slice() {
            [_, "Not", "Supported", ..] => {
                self.processes = None;
                return;
            }
            [_, _, kind, ..] if !kind.contains(|c: char| c.is_ascii_digit() || c == '/') => {
                (None, *kind)
            }
            [_, first, second, _, kind, ..] => (first.parse().ok().zip(second.parse().ok()), *kind),
            _ => return,
        };
        // The types are C for compute, G for graphics and M for MPS, and mixes such as `C+G`.
        if let Some(processes) = &mut self.processes
            && kind != "G"
        {
            processes.push(Process { gpu, ids });
        }
    }
}

/// What stands between a line's bars. A log may have put anything before the first. A rule between
/// rows has no cells.
fn cells(line: &str, bars_of_log: usize) -> Vec<&str> {
    let mut cells: Vec<&str> = line.split('|').skip(1 + bars_of_log).map(str::trim).collect();
    cells.pop();
    let is_rule = cells.first().is_some_and(|first| first.starts_with(['-', '=']));
    if is_rule { Vec::new() } else { cells }
}

/// The end of a cell such as `0%      E. Process`.
fn compute_mode(cell: &str) -> &'static str {
    match cell.split_whitespace().last() {
        Some("Default") => "default",
        Some("Process" | "Thread") => "exclusive",
        Some("Prohibited") => "prohibited",
        _ => "",
    }
}
