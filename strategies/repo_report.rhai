// Writes a Markdown report on a git repository, read through mcp-server-git:
//
//     strategy run strategies/repo_report.rhai --mcp strategies/servers.json \
//         --allow 'git.*' --dir-rw out::/out
//
// The input is optional: {"repo": "PATH", "commits": 100}.

const REPORT = "/out/report.md";

// Every tool of the server wants the repository's path, and none lists it. So look upwards from
// the server's working directory, as git does. A server that was started with `--repository`
// refuses any other place, and names its repository when it does.
fn find_repository() {
    const NAMED = "outside the allowed repository '";
    let path = ".";
    for depth in 0..16 {
        let reply = try_tool("git.git_status", #{ repo_path: path });
        if "ok" in reply {
            return path;
        }
        if reply.error.kind != "failed" {
            throw reply.error;
        }
        let parts = reply.error.message.split(NAMED);
        if parts.len() == 2 {
            return parts[1].sub_string(0, parts[1].len() - 1);
        }
        path += "/..";
    }
    throw `found no git repository: name one with --input '{"repo": "PATH"}'`;
}

// The log is text: for each commit, the lines Commit, Author, Date and Message.
fn parse_log(log) {
    let commits = [];
    for entry in log.split("\nCommit: ").extract(1) {
        let lines = entry.split("\n");
        // A line of a commit's message may start with "Commit: " too.
        if lines.len() >= 4 && lines[1].starts_with("Author: ") {
            commits.push(#{
                id: lines[0].sub_string(0, 7),
                author: lines[1].sub_string("Author: ".len()),
                day: lines[2].sub_string("Date: ".len(), 10),
                subject: lines[3].sub_string("Message: ".len()),
            });
        }
    }
    commits
}

// Whoever wrote a commit chose its text, which must not become a link, an image or a table cell.
fn plain(text) {
    let escaped = "";
    for c in text {
        if c in "\\`*_[]<>|" {
            escaped += "\\";
        }
        escaped += c;
    }
    escaped
}

fn value_of(reply) {
    if "error" in reply {
        throw reply.error;
    }
    reply.ok
}

let repo = input?.repo ?? find_repository();
let replies = tools([
    #{ tool: "git.git_log", args: #{ repo_path: repo, max_count: input?.commits ?? 100 } },
    #{ tool: "git.git_branch", args: #{ repo_path: repo, branch_type: "local" } },
    #{ tool: "git.git_status", args: #{ repo_path: repo } },
]);
let commits = parse_log(value_of(replies[0]));
let branches = value_of(replies[1]).split("\n").map(|line| line.sub_string(2));
let status = value_of(replies[2]).split("\n").extract(1);

let authors = commits.count_by(|commit| commit.author);
let names = authors.keys();
names.sort(|a, b| authors[b] - authors[a]);

let report = "# Repository report\n\nFrom the last " + commits.len() + " commits.\n";
report += "\n## Authors\n\n| Author | Commits |\n|---|--:|\n";
for name in names {
    report += `| ${plain(name)} | ${authors[name]} |` + "\n";
}
report += "\n## Latest commits\n\n| Commit | Date | Subject |\n|---|---|---|\n";
for commit in commits.extract(0, 10) {
    report += `| ${plain(commit.id)} | ${plain(commit.day)} | ${plain(commit.subject)} |` + "\n";
}
report += "\n## Branches\n\n";
for branch in branches {
    report += "- " + plain(branch) + "\n";
}
report += "\n## Working tree\n\n";
for line in status {
    report += "    " + line + "\n";
}
write_file(REPORT, report);

metric("commits", commits.len());
#{ report: REPORT, commits: commits.len(), authors: authors, branches: branches }
