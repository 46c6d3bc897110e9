// Carries out the plan of `mcp setup`. A step that fails is reported, and the others go on.
import { type Bridge, locked } from "../bridge/bridge.ts";
import { eventsOf } from "../bridge/events.ts";
import { follow } from "../bridge/follow.ts";
import { ensureWatcher, stopWatcher } from "../bridge/watcher/control.ts";
import { findWatcher } from "../bridge/watcher/presence.ts";
import { loginCommand } from "../mcp/routing/login_command.ts";
import { routeServer } from "../mcp/routing/route_server.ts";
import { Deadline, sleep } from "../system/deadline.ts";
import { SECOND } from "../system/duration.ts";
import { CursorIdError, hintOf, reasonOf } from "../system/errors.ts";
import { makeFolder } from "../system/owner.ts";
import { plural } from "../system/text.ts";
import { type LaptopPlan, type LinkPlan, planLinks, type RelayStep } from "./plan.ts";
import { type ServiceManager, startService } from "./service.ts";
import { readTable } from "./table.ts";

const SERVICE_START_MS = 10 * SECOND;
const POLL_MS = 20;
/** The failures of a login that leave only Cursor able to sign in. */
const CURSOR_ONLY = ["no_registration", "registration_refused", "no_pkce"];

/** Who hears of each step. */
export interface StepReporter {
  done(message: string): void;
  failed(error: unknown): void;
}

interface Person extends StepReporter {
  signIn(step: RelayStep & { url: URL }): Promise<void>;
}

/** Returns the plan for the links that it followed, which the sign-ins may have changed. */
export async function setUpLaptop(
  bridge: Bridge,
  plan: LaptopPlan,
  person: Person,
): Promise<LinkPlan> {
  const { needs, repositories } = plan;
  needs.save();
  for (const step of plan.relay) {
    const { server: { name }, url } = step;
    try {
      await useRelay(bridge, step, person);
    } catch (error) {
      const isCursorOnly = error instanceof CursorIdError && CURSOR_ONLY.includes(error.code) &&
        step.edit === "route" && !step.server.mcpRemote;
      if (url && isCursorOnly) {
        needs.note(url, "cursor-sign-in");
        needs.save();
        person.done(`${name} admits only Cursor, so it keeps Cursor's sign-in: ${error.message}`);
      } else person.failed(failureOf(step, error));
    }
  }

  const table = readTable(bridge, { workspaces: [...repositories.values()].flat(), needs });
  const links = await planLinks(bridge, { ...plan, table });
  if (links.repositories.length + links.worktrees.length > 0) {
    await link(renewed(bridge), links, person).catch(person.failed);
  }
  if (links.watcher) await startWatcher(bridge, links.watcher.service, person);
  return links;
}

/** The time for the bridge's work starts anew, however long the person took. */
function renewed(bridge: Bridge): Bridge {
  const { totalMs, report } = bridge.deadline;
  return { ...bridge, deadline: new Deadline(totalMs, report) };
}

async function useRelay({ env }: Bridge, step: RelayStep, person: Person): Promise<void> {
  const { server, url, account, signsIn, edit } = step;
  if (signsIn && url) {
    await person.signIn({ ...step, url });
    person.done(`Signed in to ${server.name}.`);
  }
  if (!edit) return;
  routeServer(server, { env, account });
  person.done(`${edit === "route" ? "Routed" : "Updated the route of"} ${server.name}.`);
}

/** A login's own hint names flags that only `mcp login` has. */
function failureOf({ server, account }: RelayStep, error: unknown): CursorIdError {
  const login = loginCommand(server, { account });
  const hint = hintOf(error)?.replace("run the command again", `run ${login}`);
  return new CursorIdError("failed", `${server.name} is not set up: ${reasonOf(error)}`, { hint });
}

async function link(bridge: Bridge, plan: LinkPlan, reporter: StepReporter): Promise<void> {
  makeFolder(bridge.home.dir);
  const events = await follow(bridge, plan);
  const outcomes = eventsOf(events, "link");
  const linked = outcomes.filter(({ result }) => result === "linked" || result === "unchanged");
  if (linked.length > 0) reporter.done(`Linked ${plural(linked.length, "worktree")}.`);
  const switched = linked.flatMap(({ uses = [] }) => uses.filter(({ isOwn }) => !isOwn))
    .filter(({ server }) => plan.servers.includes(server));
  for (
    const [key, same] of Map.groupBy(
      switched,
      (it) => `${it.server} sign-in made in ${it.madeIn ?? "a linked project"}`,
    )
  ) {
    reporter.done(
      `  The ${key} now also serves ${plural(same.length, "worktree")} that had another.`,
    );
  }
  for (const { workspace, message, hint } of outcomes.filter((it) => !linked.includes(it))) {
    reporter.failed(new CursorIdError("failed", `${workspace}: ${message}`, { hint }));
  }
  for (const { message } of eventsOf(events, "warning")) {
    reporter.failed(new CursorIdError("failed", message));
  }
}

async function startWatcher(
  bridge: Bridge,
  service: ServiceManager | undefined,
  reporter: StepReporter,
): Promise<void> {
  if (service) {
    try {
      // The service's watcher would give way to one that is running.
      await stopWatcher(renewed(bridge));
      await startService(service, bridge);
      await firstSync(bridge, service);
      return reporter.done(`Started the watcher, which ${service.name} will start at each login.`);
    } catch (error) {
      reporter.failed(error);
    }
  }
  const access = renewed(bridge);
  const warnings: string[] = [];
  const pid = await locked(access, () => ensureWatcher(access, (it) => warnings.push(it)));
  if (pid) reporter.done("Started the watcher.");
  else for (const warning of warnings) reporter.failed(new CursorIdError("failed", warning));
}

async function firstSync({ home }: Bridge, { name, file }: ServiceManager): Promise<void> {
  const deadline = new Deadline(SERVICE_START_MS);
  while (!(await findWatcher(home))?.answer?.lastSyncMs) {
    if (deadline.remainingMs === 0) {
      throw new CursorIdError(
        "failed",
        `the watcher that ${name} starts from ${file} does not answer`,
      );
    }
    await sleep(POLL_MS);
  }
}
