"""Function words, which are never keywords. They include negations."""

from lexarray.words.stop_lists import STOP_LISTS

# Function words of other languages that are content words in English, and so do not indicate a language.
ALSO_ENGLISH = "ai come con den die door era hat hay man met mit plus pour sin son van war".split()

FUNCTION_WORDS = {
    "english": STOP_LISTS["english"]
    + """
        above across after again against all almost along already although always among another anyone anything aren't
        around because before behind below besides between both but can can't cannot could couldn't didn't doesn't
        don't down during either else enough etc even ever every everyone everything few further hadn't hasn't haven't
        he'd he'll he's here's herself himself however isn't just least less let's many may might more most much must
        neither never no none nor not nothing now off once one only other others ought ourselves out over own per quite
        rather really same shall she'd she'll she's should shouldn't since someone something still than therefore
        they'd they'll they're they've though through thus too toward towards under unless until up upon very via
        wasn't we'd we'll we've weren't what's whether who's within without won't wouldn't yet you'd you'll you've
        yourself
    """.split(),
    "dutch": """
        aan al als bij dan dat de deze die dit door een en er geen had heb hebben heeft het hij hun ik in is je kan maar
        me met mijn naar niet nog of om ook op over te tot uit van veel voor was wat we wel werd wordt ze zich zijn zo
    """.split(),
    "french": """
        à a au aussi aux avec avoir c'est ce ces cette comme d'un d'une dans de des du elle en est et été être il ils je
        la le les leur lui ma mais me mon ne nous on ont ou où par pas plus pour qu'il que qui sa sans se ses si son
        sont sur tout très tu un une vous y
    """.split(),
    "german": """
        aber als am an auch auf aus bei bis das dass dem den der des die diese du durch ein eine einem einen einer er es
        für haben hat ich ihr im in ist kein keine man mich mir mit nach nicht noch nur oder sehr sein sich sie sind so
        über um und von vor war was wenn werden wie wir wird wurde zu zum zur
    """.split(),
    "italian": """
        a ai al alla anche che chi ci come con da dal dalla dei del della delle di e è era gli ha hanno ho i il in io la
        le lo ma mi molto ne nel nella non o per più questa questo se si sono su sua sul suo tra un una uno
    """.split(),
    "portuguese": """
        a à ao as até com como da das de do dos e é ela ele em entre era está eu foi isso já mais mas me muito na não
        nas no nos o os ou para pela pelo por que são se sem ser seu sua também tem um uma
    """.split(),
    "russian": """
        а бы был была были было в во вот все вы да для до его ее если есть же за и из или их к как ко ли меня мне мы на
        не нет но о об он она они от очень по при с со так также то только ты у уже что это я
    """.split(),
    "spanish": """
        a al como con cuando de del desde el él ella en entre era es esta está este fue ha han hay la las le lo los más
        me mi muy ni no o para pero por porque que se ser si sin sobre son su sus también todo un una y ya yo
    """.split(),
}
