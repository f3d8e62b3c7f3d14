// Finds the stream that each one waited for most, without telling every waiting stream of every change of leader.
import { Circle, FEW_STREAMS, NOBODY } from "./circle";
import { earlier, later } from "./time";

/** Spells and stints for each stream, after which they are added up and forgotten. */
const MOST_NOTES = 64;
const NO_SPELL = -1;

/** A time for which a stream blamed whoever led a circle, or else one culprit. */
class Stint {
  circle: Circle | null = null;
  culprit: i32 = NOBODY;
  fromUs: f64 = 0;
  toUs: f64 = 0;
  /** The circle's spells at either end, and how many began in between. */
  firstSpell: i32 = 0;
  lastSpell: i32 = 0;
  spells: i32 = 0;
  next: Stint | null = null;
}

class Account {
  /** By culprit, after a place for nobody. A short run of many streams does without. */
  blamedUs: StaticArray<f64> | null = null;
  /** A circle that it nearly always waits for. All of its `ledUs` counts too, less the times between the stints. */
  usual: Circle | null = null;
  first: Stint | null = null;
  last: Stint | null = null;
  /** The circle whose leaders it now blames, and that stint. */
  circle: Circle | null = null;
  stint: Stint | null = null;
  /** The stream that it blames beside those, and since when. */
  culprit: i32 = NOBODY;
  sinceUs: f64 = 0;
}

export class Blame {
  private readonly accounts: Account[] = [];
  private readonly circles: Circle[] = [];
  // A spell is the time for which one stream led a circle. It lasts until the circle's next.
  private readonly spellStartUs: f64[] = [];
  private readonly spellLeader: i32[] = [];
  private readonly nextSpell: i32[] = [];
  private readonly stints: Stint[] = [];
  private stintsInUse: i32 = 0;
  private hasRows: bool = false;

  constructor(private readonly streams: i32) {
    for (let stream = 0; stream < streams; stream++) {
      this.accounts.push(new Account());
      if (streams <= FEW_STREAMS) this.rowOf(this.accounts[stream]);
    }
  }

  /** The circle's leader has changed, or is known for the first time. */
  noteLeader(circle: Circle, now: f64): void {
    if (circle.spells === 0) this.circles.push(circle);
    this.addSpell(circle, now);
  }

  /** From `now` on the stream blames the circle's leaders, if not itself, and the culprit. */
  assign(stream: i32, circle: Circle | null, culprit: i32, now: f64): void {
    const account = this.accounts[stream];
    this.bookCulprit(account, now);
    account.culprit = culprit;
    if (circle === account.circle) return;
    this.closeStint(account, now);
    account.circle = circle;
    this.openStint(account, now);
  }

  /** Keeps memory from growing with the run. */
  tidy(now: f64): void {
    if (this.spellLeader.length + this.stintsInUse < MOST_NOTES * this.streams) return;
    this.hasRows = true;
    this.closeAll(now);
    for (let stream = 0; stream < this.streams; stream++) {
      const account = this.accounts[stream];
      if (account.first !== null) this.addStints(account, this.rowOf(account), now);
      account.first = account.last = null;
    }
    this.spellStartUs.length = this.spellLeader.length = this.nextSpell.length = this.stintsInUse = 0;
    for (let index = 0; index < this.circles.length; index++) {
      this.circles[index].spells = 0;
      this.addSpell(this.circles[index], now);
    }
    for (let stream = 0; stream < this.streams; stream++) this.openStint(this.accounts[stream], now);
  }

  /** Ends the books. By stream, the one that it waited for most, or -1. */
  culprits(now: f64): i32[] {
    this.closeAll(now);
    const culprits: i32[] = [];
    const spare = this.newRow();
    for (let stream = 0; stream < this.streams; stream++) {
      const account = this.accounts[stream];
      if (account.blamedUs === null && account.first === null) {
        culprits.push(NOBODY);
        continue;
      }
      const row = account.blamedUs === null ? spare : this.rowOf(account);
      this.addStints(account, row, now);
      this.addUsual(account, row, 1);
      let mostUs = 0.0;
      let culprit = NOBODY;
      for (let other = 0; other < this.streams; other++) {
        if (row[other + 1] <= mostUs || other === stream) continue;
        mostUs = row[other + 1];
        culprit = other;
      }
      culprits.push(culprit);
      memory.fill(changetype<usize>(row), 0, row.length * sizeof<f64>());
    }
    return culprits;
  }

  private addSpell(circle: Circle, now: f64): void {
    const spell = this.spellLeader.push(circle.leader) - 1;
    this.spellStartUs.push(now);
    this.nextSpell.push(NO_SPELL);
    if (circle.spells++ === 0) circle.firstSpell = spell;
    else this.nextSpell[circle.lastSpell] = spell;
    circle.lastSpell = spell;
  }

  private openStint(account: Account, now: f64): void {
    const circle = account.circle;
    if (circle === null) return;
    const stint = this.addStint(account, circle, now);
    stint.firstSpell = circle.lastSpell;
    stint.spells = -circle.spells;
    account.stint = stint;
  }

  private closeStint(account: Account, now: f64): void {
    const circle = account.circle;
    if (circle === null) return;
    const stint = account.stint as Stint;
    stint.toUs = now;
    stint.lastSpell = circle.lastSpell;
    stint.spells += circle.spells;
  }

  @inline
  private bookCulprit(account: Account, now: f64): void {
    const row = account.blamedUs;
    if (account.culprit !== NOBODY && now > account.sinceUs) {
      if (row !== null) row[account.culprit + 1] += now - account.sinceUs;
      else this.addStint(account, null, account.sinceUs).toUs = now;
    }
    account.sinceUs = now;
  }

  private addStint(account: Account, circle: Circle | null, fromUs: f64): Stint {
    if (this.stintsInUse === this.stints.length) this.stints.push(new Stint());
    const stint = this.stints[this.stintsInUse++];
    stint.circle = circle;
    stint.culprit = account.culprit;
    stint.fromUs = fromUs;
    stint.spells = 0;
    stint.next = null;
    if (account.last === null) account.first = stint;
    else (account.last as Stint).next = stint;
    account.last = stint;
    return stint;
  }

  private closeAll(now: f64): void {
    for (let stream = 0; stream < this.streams; stream++) {
      const account = this.accounts[stream];
      this.bookCulprit(account, now);
      this.closeStint(account, now);
      const usual = this.usualOf(account);
      if (usual === account.usual) continue;
      if (usual !== null && usual.ledUs === null) usual.ledUs = this.newRow();
      // Before the first tidying, every `ledUs` is still 0.
      if (this.hasRows) this.addUsual(account, this.rowOf(account), 1);
      account.usual = usual;
      if (this.hasRows) this.addUsual(account, this.rowOf(account), -1);
    }
    for (let index = 0; index < this.circles.length; index++) {
      const circle = this.circles[index];
      const ledUs = circle.ledUs;
      if (ledUs !== null) this.addSpells(ledUs, circle.firstSpell, 0, now, 1);
    }
  }

  /** The circle, if any, of whose spells it is less work to go through those that the stream missed. */
  private usualOf(account: Account): Circle | null {
    let circle: Circle | null = null;
    let most = 0;
    let stint = account.first;
    while (stint !== null) {
      if (stint.spells > most) circle = stint.circle;
      most = max(most, stint.spells);
      stint = stint.next;
    }
    if (circle === null) return null;
    let saved = -circle.spells;
    stint = account.first;
    while (stint !== null) {
      if (stint.circle === circle) saved += 2 * stint.spells;
      stint = stint.next;
    }
    return saved > (circle === account.usual ? 0 : this.streams) ? circle : null;
  }

  private addStints(account: Account, row: StaticArray<f64>, now: f64): void {
    const usual = account.usual;
    let missedSpell = usual === null ? NO_SPELL : usual.firstSpell;
    let missedFromUs = 0.0;
    let stint = account.first;
    while (stint !== null) {
      if (stint.circle === null) row[stint.culprit + 1] += stint.toUs - stint.fromUs;
      else if (stint.circle !== usual) this.addSpells(row, stint.firstSpell, stint.fromUs, stint.toUs, 1);
      else {
        this.addSpells(row, missedSpell, missedFromUs, stint.fromUs, -1);
        missedSpell = stint.lastSpell;
        missedFromUs = stint.toUs;
      }
      stint = stint.next;
    }
    this.addSpells(row, missedSpell, missedFromUs, now, -1);
  }

  private addSpells(row: StaticArray<f64>, first: i32, fromUs: f64, toUs: f64, sign: f64): void {
    if (first === NO_SPELL) return;
    for (let spell = first, startUs = later(fromUs, this.spellStartUs[first]); startUs < toUs; ) {
      const next = this.nextSpell[spell];
      const endUs = next === NO_SPELL ? toUs : earlier(toUs, this.spellStartUs[next]);
      row[this.spellLeader[spell] + 1] += sign * (endUs - startUs);
      spell = next;
      startUs = endUs;
    }
  }

  private addUsual(account: Account, row: StaticArray<f64>, sign: f64): void {
    if (account.usual === null) return;
    const ledUs = (account.usual as Circle).ledUs as StaticArray<f64>;
    for (let at = 0, end = row.length; at < end; at++) row[at] += sign * ledUs[at];
  }

  private rowOf(account: Account): StaticArray<f64> {
    if (account.blamedUs === null) account.blamedUs = this.newRow();
    return account.blamedUs as StaticArray<f64>;
  }

  private newRow(): StaticArray<f64> {
    return new StaticArray<f64>(this.streams + 1);
  }
}
